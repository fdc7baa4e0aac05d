/* The registry of sessions, and what they share. */
#include <errno.h>
#include <sys/stat.h>

#include "daemon/sessions/internal.h"
#include "lib/base/io.h"

/* A CPU comes or goes in hundreds of steps. */
#define HOTPLUG_PAUSE_NS (250 * NS_PER_MS)

#define INITIAL_PID_NAMESPACE 0xeffffffc

static void schedule_hotplug(struct sessions *sessions)
{
	timer_set_by(sessions->hotplug_timer, now_ns() + HOTPLUG_PAUSE_NS);
}

void sessions_restart_clocks(struct sessions *sessions, struct session *session)
{
	struct error error;
	int r = session->stopped_ns ? 0
				    : clocks_start(&session->clocks, sessions->channel,
						   sessions->bpf->cpus, &error);

	if (r == -ETIMEDOUT) /* the monitor is stopped */
		schedule_hotplug(sessions);
	else if (r < 0)
		log_warning("some CPUs are no longer sampled: %s", error.text);
}

/* A CPU's event stays dead when that CPU returns, so all are opened anew. */
static int on_hotplug(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct sessions *sessions = context;

	for (u32 slot = 0; slot < MAX_SESSIONS; slot++)
		if (sessions->slots[slot])
			sessions_restart_clocks(sessions, sessions->slots[slot]);
	wall_handle_hotplug(sessions->wall);
	return 0;
}

static bool has_session(void *sessions, u32 id)
{
	return sessions_find(sessions, id);
}

static bool add_known_sample(void *sessions, const struct raw_sample *sample)
{
	return session_deliver_known(sessions_find(sessions, sample->event.session), sample);
}

static void add_sample(void *sessions, const struct raw_sample *sample)
{
	session_deliver(sessions_find(sessions, sample->event.session), sample);
}

static void lose_sample(void *sessions, const struct sample_event *event, enum loss loss)
{
	session_lose(sessions_find(sessions, event->session), event, loss);
}

static void handle_event(void *context, const void *event)
{
	struct sessions *sessions = context;

	switch (*(const u32 *)event) {
	case EVENT_THREAD_EXIT:
	case EVENT_THREAD_FREED:
	case EVENT_THREAD_EXEC:
	case EVENT_THREAD_USAGE:
		sessions_handle_thread(sessions, event);
		break;
	case EVENT_CGROUP:
		cgroups_add(sessions->cgroups, event);
		break;
	case EVENT_HOTPLUG:
		schedule_hotplug(sessions);
		break;
	default:
		break;
	}
}

const struct sample_sink *sessions_sample_sink(const struct sessions *sessions)
{
	return &sessions->sample_sink;
}

void sessions_set_ring_reader(struct sessions *sessions, struct ring_reader *ring_reader)
{
	sessions->ring_reader = ring_reader;
}

struct sessions *sessions_new(sd_event *loop, const struct bpf_handles *bpf,
			      const struct modules *modules, const int *channels)
{
	struct sessions *sessions = xcalloc(1, sizeof(*sessions));
	struct stat pids;

	sessions->sees_idle_task =
		stat("/proc/self/ns/pid", &pids) < 0 || pids.st_ino == INITIAL_PID_NAMESPACE;
	sessions->cpu_times = steal_open();
	sessions->loop = loop;
	sessions->sample_sink = (struct sample_sink){
		.context = sessions,
		.has_session = has_session,
		.add = add_sample,
		.add_known = add_known_sample,
		.lose = lose_sample,
		.handle_event = handle_event,
	};
	sessions->bpf = bpf;
	sessions->modules = modules;
	sessions->channel = channels[CHANNEL_CLOCKS];
	sessions->probe_channel = channels[CHANNEL_CALLS];
	sessions->probe_pool = thread_pool_new("thprofd-probes");
	sessions->wall = wall_new(&bpf->wall, bpf->cpus, sessions->channel);
	sessions->cgroups = cgroups_new(bpf->sessions.cgroup_map);
	sessions->hotplug_timer = timer_new(loop, on_hotplug, sessions);
	gethostname(sessions->host, sizeof(sessions->host) - 1);
	return sessions;
}

void sessions_free(struct sessions *sessions)
{
	if (!sessions)
		return;
	closep(&sessions->cpu_times);
	wall_free(sessions->wall);
	cgroups_free(sessions->cgroups);
	sd_event_source_disable_unref(sessions->hotplug_timer);
	thread_pool_free(sessions->probe_pool);
	free(sessions);
}

struct session *sessions_find(const struct sessions *sessions, u32 id)
{
	struct session *session = sessions->slots[id % MAX_SESSIONS];

	return session && session->id == id ? session : NULL;
}

const struct session *sessions_at(const struct sessions *sessions, u32 slot)
{
	return sessions->slots[slot];
}

struct sample_counters sessions_past_counters(const struct sessions *sessions)
{
	return sessions->past;
}

void sessions_set_slot(struct sessions *sessions, u32 id, struct session *session)
{
	u32 used = MAX_SESSIONS;

	sessions->slots[id % MAX_SESSIONS] = session;
	while (used && !sessions->slots[used - 1])
		used--;
	*sessions->bpf->sessions.slots_used = used;
}

u32 sessions_choose_id(struct sessions *sessions)
{
	for (u32 slot = 0; slot < MAX_SESSIONS; slot++)
		if (!sessions->slots[slot])
			return sessions->last_id =
				       (sessions->last_id / MAX_SESSIONS + 1) * MAX_SESSIONS + slot
					       ?: MAX_SESSIONS;
	return 0;
}
