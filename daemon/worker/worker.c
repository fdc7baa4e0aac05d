#include "daemon/worker/worker.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#include "daemon/server/server.h"
#include "daemon/worker/sandbox.h"
#include "lib/base/io.h"

struct worker {
	const struct worker_setup *setup;
	sd_event_source *heartbeat, *late_replies;
	sd_event *loop;
	struct modules *modules;
	struct sessions *sessions;
	struct recordings *recordings;
	struct history *history;
	struct server *server;
};

static void worker_release(struct worker *worker)
{
	server_free(worker->server);
	history_free(worker->history);
	sd_event_source_disable_unref(worker->heartbeat);
	sd_event_source_disable_unref(worker->late_replies);
	recordings_free(worker->recordings);
	sessions_free(worker->sessions);
	modules_free(worker->modules);
	sd_event_unref(worker->loop);
}

static int on_stop(UNUSED sd_event_source *source, UNUSED const struct signalfd_siginfo *info,
		   void *context)
{
	struct worker *worker = context;

	server_stop(worker->server);
	return 0;
}

static int on_heartbeat(sd_event_source *timer, UNUSED uint64_t time, void *context)
{
	const struct worker_setup *setup = ((struct worker *)context)->setup;

	kill(setup->monitor, WORKER_READY_SIGNAL);
	if (setup->heartbeat_ns)
		timer_set(timer, now_ns() + setup->heartbeat_ns);
	return 0;
}

/* An error turns this source off. */
static int on_late_reply(UNUSED sd_event_source *source, int channel, UNUSED u32 events,
			 UNUSED void *context)
{
	int r = channel_drop_late_reply(channel);

	return r == -EAGAIN ? 0 : r;
}

static int close_monitors_fds(const struct worker_setup *setup)
{
	fd_list kept = {};

	bpf_handles_list_fds(setup->bpf, &kept);
	for (int i = 0; i < CHANNEL_COUNT; i++)
		VECTOR_PUSH(&kept, setup->channels[i]);
	VECTOR_PUSH(&kept, setup->listener);
	VECTOR_PUSH(&kept, setup->state_changes);
	VECTOR_PUSH(&kept, setup->config->connection);

	int r = sandbox_close_others(kept.items, kept.count);

	free(kept.items);
	return r;
}

static int start(struct worker *worker, const struct worker_setup *setup)
{
	int r = close_monitors_fds(setup) ?: sandbox_drop_privilege();

	if (r < 0)
		return log_error(r, "cannot drop the worker's privileges: %s", strerror(-r));
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != setup->monitor)
		return -ESRCH;
	prctl(PR_SET_NAME, "thprofd-worker");

	r = sd_event_new(&worker->loop);
	if (r >= 0)
		r = sd_event_add_signal(worker->loop, NULL, SIGTERM, on_stop, worker);
	if (r < 0)
		return log_error(r, "cannot make an event loop: %s", strerror(-r));

	worker->modules = modules_new(worker->loop, &setup->bpf->modules, setup->channels,
				      setup->quarantine, setup->config);
	if (!worker->modules)
		return -ENOMEM;
	worker->sessions = sessions_new(worker->loop, setup->bpf, worker->modules, setup->channels);
	if (!worker->sessions)
		return -ENOMEM;
	worker->recordings = recordings_new(worker->sessions, setup->channels[CHANNEL_CALLS]);
	if (setup->config->state_directory[0]) {
		worker->history = history_new(worker->loop, setup, worker->sessions);
		if (!worker->history)
			return -EINVAL;
	}
	worker->server = server_new(worker->loop, setup, worker->sessions, worker->recordings,
				    worker->history);
	worker->heartbeat = timer_new(worker->loop, on_heartbeat, worker);
	timer_set(worker->heartbeat, 0);
	/* The loop itself asks on this channel, and must outlast a monitor that is stopped. */
	channel_limit_waits(setup->channels[CHANNEL_CLOCKS]);
	worker->late_replies =
		reader_new(worker->loop, setup->channels[CHANNEL_CLOCKS], on_late_reply, NULL);

	r = sandbox_filter_calls(setup->monitor);
	if (r < 0)
		return log_error(r, "cannot put the worker under seccomp: %s", strerror(-r));
	return 0;
}

int worker_run(const struct worker_setup *setup)
{
	CLEANUP(worker_release) struct worker worker = { .setup = setup };

	if (start(&worker, setup) < 0)
		return EXIT_FAILURE;

	int r = sd_event_loop(worker.loop);

	if (r < 0)
		return log_error(EXIT_FAILURE, "the event loop failed: %s", strerror(-r));
	return r;
}
