#include "daemon/sessions/sessions.h"

#include <errno.h>
#include <sys/stat.h>

#include "daemon/sessions/session.h"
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
	int r = session->is_closed ? 0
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
	growth_handle_hotplug(sessions->growth);
	return 0;
}

static struct session *find_session(const struct sessions *sessions, u32 id)
{
	struct session *session = sessions->slots[id % MAX_SESSIONS];

	return session && session->id == id ? session : NULL;
}

static bool has_session(void *sessions, u32 id)
{
	return find_session(sessions, id);
}

static bool add_known_sample(void *sessions, const struct raw_sample *sample)
{
	return session_add_known(find_session(sessions, sample->event.session), sample);
}

static void add_sample(void *sessions, const struct raw_sample *sample)
{
	session_add(find_session(sessions, sample->event.session), sample);
}

static void lose_sample(void *sessions, const struct sample_event *event, enum loss loss)
{
	session_lose(find_session(sessions, event->session), event, loss);
}

static void tell_owner(const struct session *session, const struct thread_event *event)
{
	if (session && session_has_opened(session) && session->owner.on_thread_event)
		session->owner.on_thread_event(session->owner.context, event);
}

/* When a thread is freed, BPF no longer knows which sessions had it. */
static void route_thread_event(const struct sessions *sessions, const struct thread_event *event)
{
	if (event->type != EVENT_THREAD_FREED) {
		tell_owner(find_session(sessions, event->session), event);
		return;
	}
	for (u32 slot = 0; slot < MAX_SESSIONS; slot++)
		tell_owner(sessions->slots[slot], event);
}

static void route_reading(const struct sessions *sessions, const struct reading_event *reading)
{
	const struct session *session = find_session(sessions, reading->session);

	if (session && session->owner.on_reading)
		session->owner.on_reading(session->owner.context, reading);
}

static void handle_event(void *context, const void *event)
{
	struct sessions *sessions = context;

	switch (*(const u32 *)event) {
	case EVENT_THREAD_EXIT:
	case EVENT_THREAD_FREED:
	case EVENT_THREAD_EXEC:
	case EVENT_THREAD_USAGE:
		route_thread_event(sessions, event);
		break;
	case EVENT_READING:
		route_reading(sessions, event);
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

struct sessions *sessions_new(sd_event *loop, const struct bpf_handles *bpf,
			      struct modules *modules, const int *channels)
{
	struct sessions *sessions = xcalloc(1, sizeof(*sessions));
	struct stat pids;

	sessions->sees_idle_task =
		stat("/proc/self/ns/pid", &pids) < 0 || pids.st_ino == INITIAL_PID_NAMESPACE;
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
	sessions->wall = wall_new(&bpf->wall, bpf->cpus, sessions->channel, channels[CHANNEL_WALL]);
	sessions->growth =
		growth_new(bpf->memory, bpf->cpus, sessions->channel, channels[CHANNEL_MEMORY]);
	sessions->cgroups = cgroups_new(bpf->sessions.cgroup_map);
	sessions->titles = titles_new(bpf->sessions.title_map);
	sessions->title_scan = wall_new_title_scan(sessions->wall);
	sessions->hotplug_timer = timer_new(loop, on_hotplug, sessions);
	gethostname(sessions->host, sizeof(sessions->host) - 1);
	sessions->ring_reader = ring_reader_new(loop, &bpf->ring, modules, sessions->titles,
						&sessions->sample_sink);
	if (sessions->ring_reader)
		return sessions;
	sessions_free(sessions);
	return NULL;
}

void sessions_free(struct sessions *sessions)
{
	if (!sessions)
		return;
	ring_reader_free(sessions->ring_reader);
	title_scan_free(sessions->title_scan);
	wall_free(sessions->wall);
	titles_free(sessions->titles);
	growth_free(sessions->growth);
	cgroups_free(sessions->cgroups);
	sd_event_source_disable_unref(sessions->hotplug_timer);
	free(sessions);
}

u32 sessions_count(const struct sessions *sessions)
{
	u32 count = 0;

	for (u32 slot = 0; slot < MAX_SESSIONS; slot++)
		count += sessions->slots[slot] != NULL;
	return count;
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
