#include "daemon/pipeline/sweep/watch.h"

#include <string.h>
#include <unistd.h>

#include "daemon/pipeline/sweep/wait_places.h"
#include "daemon/pipeline/symbols/symbolizer.h"
#include "lib/profile/library.h"

#define MAX_SERVICES 65536

/* In sweeps: the past that a judgement needs, and the most that it uses. */
#define LEAST_PAST_FOR_STALL 3
#define LEAST_PAST_FOR_LEVEL 10
#define RECENT_PAST 16
#define LONG_PAST 1800

#define SHORTEST_STALL_NS (2 * NS_PER_SEC)
#define SHORTEST_LEVEL_NS (2500 * NS_PER_MS)

/* A level that has lasted this long is the new normal. */
#define LONGEST_LEVEL_NS (600 * NS_PER_SEC)

/* A level is unusual at this many times the usual one, and this many CPUs above it. */
#define LEVEL_FACTOR 2.5
#define LEVEL_MARGIN 0.25

/* A service that is stalled for more than this share of its time works that way. */
#define ROUTINE_SHARE 0.4

/* So many CPU spikes, each within an hour of the last and hardly higher, are a routine. */
#define ROUTINE_SPIKES 3
#define ROUTINE_GAP_NS (3600 * NS_PER_SEC)
#define ROUTINE_FACTOR 1.5

/* A runtime's own threads go on while a pool is stuck, so this many, and this part of all, do too.
 */
#define LEAST_STUCK_IN_POOL 3.0
#define POOL_SHARE 8

#define PLACE_BITS 1024

/* Per second, or for `workers` and `is_active` per sweep. */
struct activity {
	double cpu, runqueue, switches;
	double workers, is_active;
};

/* A time in which the condition for an incident holds. */
struct episode {
	u64 from_ns, until_ns; /* 0 if there is none */
	struct profile_sample example;
	u32 example_votes, example_rank, threads;
	double level_ns;
};

struct service {
	u64 cgroup;
	char process[TASK_NAME_SIZE];
	u64 owner;

	u32 threads, sweeps;
	struct task_id busiest; /* in this sweep */
	u64 busiest_ns;
	struct activity now, usual;
	u32 stuck;
	bool is_stuck_at_gil; /* which holds up all other threads too */
	u64 first_stuck_ns;
	u64 calm_ns; /* waits that began before this were there while it worked */
	double stalled_share;
	u32 spikes;
	u64 last_spike_ns;
	double spike_level, spike_ns; /* the most of any of them */
	struct episode episodes[INCIDENT_OOM];
	u64 places[PLACE_BITS / 64]; /* where it normally waits: a bit for each hash */
};

#define SERVICES POOL_KEYED(struct service, threads)

struct watch {
	const struct sweep_output *output;
	struct pool services, places;
	u32 own_pid;
};

struct watch *watch_new(const struct sweep_output *output)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));

	*watch = (struct watch){ output, SERVICES, WAIT_PLACES, getpid() };
	return watch;
}

void watch_free(struct watch *watch)
{
	pool_release(&watch->services);
	pool_release(&watch->places);
	free(watch);
}

void watch_move(struct watch *watch, struct access_filter *copier)
{
	AUTO_POOL struct pool old = watch->services;

	watch->services = SERVICES;
	pool_release(&watch->places);
	for (u32 id = 0; id < old.count; id++) {
		struct service *service = pool_at(&old, id);

		if (!service->threads && !service->sweeps)
			continue;
		for (int kind = 0; kind < INCIDENT_OOM; kind++)
			service->episodes[kind].example =
				access_filter_translate(copier, service->episodes[kind].example);
		*(struct service *)pool_get(&watch->services, service) = *service;
	}
}

/* NULL for one that is not watched. The daemon's own work for a query is no incident. */
static struct service *service_of(struct watch *watch, const struct task_id *task, bool may_add)
{
	struct service key;

	key.cgroup = task->cgroup;
	key.owner = task->owner;
	memcpy(key.process, task->process, sizeof(key.process));
	if (task->pid == watch->own_pid)
		return NULL;

	u32 id = may_add && watch->services.count < MAX_SERVICES
			 ? pool_intern(&watch->services, &key)
			 : pool_find(&watch->services, &key);

	return id == POOL_NONE ? NULL : pool_at(&watch->services, id);
}

void watch_join(struct watch *watch, const struct task_id *task)
{
	struct service *service = service_of(watch, task, true);

	if (service && !service->threads++)
		service->busiest = *task;
}

void watch_leave(struct watch *watch, const struct task_id *task)
{
	struct service *service = service_of(watch, task, false);

	if (service && service->threads)
		service->threads--;
}

void watch_add_usage(struct watch *watch, const struct task_id *task,
		     const struct profile_usage *usage)
{
	struct service *service = service_of(watch, task, false);

	if (!service)
		return;
	service->now.cpu += (double)usage->cpu_ns / NS_PER_SEC;
	service->now.runqueue += (double)usage->runqueue_ns / NS_PER_SEC;
	service->now.switches += (double)usage->voluntary_switches;
	service->now.workers += !usage->gone;
	service->now.is_active = 1;
	if (usage->cpu_ns + usage->runqueue_ns < service->busiest_ns)
		return;
	service->busiest = *task;
	service->busiest_ns = usage->cpu_ns + usage->runqueue_ns;
}

static u32 place_of(struct watch *watch, const struct profile_sample *wait)
{
	return wait_place_hash(&watch->places, watch->output->profile, wait->stack) % PLACE_BITS;
}

static void learn_place(struct service *service, u32 place)
{
	service->places[place / 64] |= 1ULL << place % 64;
}

/* Keeps the example that most of those offered agree with, if there is one. */
static void vote(struct episode *episode, const struct profile_sample *sample, bool agrees)
{
	if (!episode->example_votes) {
		episode->example = *sample;
		agrees = true;
	}
	episode->example_votes += agrees ? 1 : -1U;
}

static bool agree_on(const struct watch *watch, const struct profile_sample *a,
		     const struct profile_sample *b, enum attribute attribute)
{
	return sample_get(watch->output->profile, a, attribute) ==
	       sample_get(watch->output->profile, b, attribute);
}

void watch_add_short_wait(struct watch *watch, const struct task_id *task,
			  const struct profile_sample *wait)
{
	struct service *service = service_of(watch, task, false);
	const struct profile *profile = watch->output->profile;

	if (!service)
		return;

	struct episode *starved = &service->episodes[INCIDENT_STARVED];

	if (sample_state(profile, wait) == STATE_BLOCKED &&
	    !service->episodes[INCIDENT_STALL].from_ns)
		learn_place(service, place_of(watch, wait));
	if (sample_state(profile, wait) == STATE_RUNNABLE && starved->from_ns &&
	    (sample_get(profile, wait, ATTR_REASON) || sample_get(profile, wait, ATTR_HOLDER)))
		vote(starved, wait,
		     agree_on(watch, wait, &starved->example, ATTR_REASON) &&
			     agree_on(watch, wait, &starved->example, ATTR_HOLDER));
}

static bool knows_no_place(const struct service *service)
{
	return memcmp(service->places, (u64[PLACE_BITS / 64]){}, sizeof(service->places)) == 0;
}

bool watch_add_long_wait(struct watch *watch, const struct task_id *task,
			 const struct profile_sample *wait, u64 from_ns, bool has_worked)
{
	struct service *service = service_of(watch, task, false);

	if (!service)
		return false;

	const struct profile *profile = watch->output->profile;
	struct episode *stall = &service->episodes[INCIDENT_STALL];
	u32 place = place_of(watch, wait);
	enum wait_verdict verdict = from_ns < service->calm_ns || !service->sweeps
					    ? VERDICT_IDLE
					    : wait_verdict_of(&watch->places, profile, wait);

	if (verdict == VERDICT_STUCK_IF_NEW && (service->places[place / 64] >> place % 64 & 1 ||
						knows_no_place(service) || !has_worked))
		verdict = VERDICT_IDLE;
	if (verdict == VERDICT_IDLE) {
		learn_place(service, place);
		return false;
	}
	service->is_stuck_at_gil |= sample_get(profile, wait, ATTR_REASON) == WAIT_GIL;
	service->first_stuck_ns =
		service->stuck++ ? MIN(service->first_stuck_ns, from_ns) : from_ns;

	/* A thread that normally works says more than a helper, and a waiter more than its holder.
	 */
	u32 rank = 1 + 2 * (verdict == VERDICT_STUCK && has_worked) +
		   !!sample_get(profile, wait, ATTR_HOLDER);

	if (rank > stall->example_rank)
		stall->example_votes = 0;
	if (rank >= stall->example_rank)
		vote(stall, wait, place == place_of(watch, &stall->example));
	stall->example_rank = MAX(stall->example_rank, rank);
	return true;
}

void watch_end_long_wait(struct watch *watch, const struct task_id *task, u64 until_ns)
{
	struct service *service = service_of(watch, task, false);
	struct episode *stall = service ? &service->episodes[INCIDENT_STALL] : NULL;

	if (stall && stall->from_ns)
		stall->until_ns = MAX(stall->until_ns, until_ns);
}

static void add_incident(struct watch *watch, const struct task_id *task,
			 struct profile_incident incident)
{
	struct profile *profile = watch->output->profile;

	if (!incident.example.thread)
		incident.example.thread = symbolizer_thread(watch->output->symbolizer, task);
	incident.example.time_ns += watch->output->to_epoch_ns;
	incident.cgroup = profile_thread(profile, incident.example.thread)->cgroup;
	VECTOR_PUSH(&profile->incidents, incident);
}

void watch_add_oom_kill(struct watch *watch, const struct task_id *task, u64 time_ns)
{
	add_incident(watch, task,
		     (struct profile_incident){ .example.time_ns = time_ns, .kind = INCIDENT_OOM });
}

static double level_of(const struct episode *episode)
{
	return episode->level_ns / (double)MAX(episode->until_ns - episode->from_ns, 1);
}

static bool is_long_enough(const struct episode *episode, enum incident_kind kind)
{
	return episode->until_ns - episode->from_ns >=
	       (kind == INCIDENT_STALL ? SHORTEST_STALL_NS : SHORTEST_LEVEL_NS);
}

static bool is_routine(const struct service *service, enum incident_kind kind)
{
	const struct episode *episode = &service->episodes[kind];

	return kind == INCIDENT_CPU && service->spikes >= ROUTINE_SPIKES &&
	       episode->from_ns < service->last_spike_ns + ROUTINE_GAP_NS &&
	       level_of(episode) < ROUTINE_FACTOR * service->spike_level &&
	       episode->level_ns < ROUTINE_SPIKES * service->spike_ns;
}

static void write_episode(struct watch *watch, const struct service *service,
			  enum incident_kind kind, bool goes_on)
{
	const struct episode *episode = &service->episodes[kind];
	struct profile_incident incident = {
		.example = episode->example,
		.kind = kind,
		.threads = episode->threads,
		.level = (u32)(1000 * level_of(episode)),
		.usual_level = (u32)(1000 * (kind == INCIDENT_STARVED ? service->usual.runqueue
								      : service->usual.cpu)),
		.goes_on = goes_on,
	};

	incident.example.time_ns = episode->until_ns;
	incident.example.ns = episode->until_ns - episode->from_ns;
	if (is_long_enough(episode, kind) && !is_routine(service, kind))
		add_incident(watch, &service->busiest, incident);
}

static void end_episode(struct watch *watch, struct service *service, enum incident_kind kind)
{
	struct episode *episode = &service->episodes[kind];

	write_episode(watch, service, kind, false);
	if (kind == INCIDENT_CPU && is_long_enough(episode, kind)) {
		if (episode->from_ns > service->last_spike_ns + ROUTINE_GAP_NS)
			service->spike_level = service->spike_ns = service->spikes = 0;
		service->spikes++;
		service->last_spike_ns = episode->until_ns;
		service->spike_level = MAX(service->spike_level, level_of(episode));
		service->spike_ns = MAX(service->spike_ns, episode->level_ns);
	}
	*episode = (struct episode){};
}

static void average(double *mean, double value, u32 sweeps, u32 past)
{
	*mean += (value - *mean) / MIN(sweeps + 1, past);
}

/* Threads that normally work are stuck: half of them, or enough to halve the service's pace. */
static void judge_stall(struct watch *watch, struct service *service, u64 from_ns, u64 until_ns)
{
	struct episode *stall = &service->episodes[INCIDENT_STALL];
	struct activity *now = &service->now, *usual = &service->usual;
	bool is_slow = service->is_stuck_at_gil || now->switches < usual->switches / 2;
	bool is_stalled = service->stuck &&
			  (is_slow || service->stuck >= usual->workers / 2 ||
			   service->stuck >= MAX(LEAST_STUCK_IN_POOL, usual->workers / POOL_SHARE));

	if (is_stalled && !stall->from_ns && service->sweeps >= LEAST_PAST_FOR_STALL &&
	    usual->is_active >= 0.5 && service->stalled_share < ROUTINE_SHARE)
		stall->from_ns = service->first_stuck_ns;
	if (is_stalled && stall->from_ns) {
		stall->until_ns = until_ns;
		stall->threads = MAX(stall->threads, service->stuck);
		return;
	}
	end_episode(watch, service, INCIDENT_STALL);
	average(&service->stalled_share, is_stalled, service->sweeps, LONG_PAST);
	average(&usual->switches, now->switches, service->sweeps, RECENT_PAST);
	average(&usual->workers, now->workers, service->sweeps, RECENT_PAST);
	average(&usual->is_active, now->is_active, service->sweeps, RECENT_PAST);
	/* A wait that began just now is not yet known to be long, and its stack may come late. */
	if (!is_slow && !is_stalled)
		service->calm_ns =
			MAX(service->calm_ns, from_ns - MIN(from_ns, 2 * SHORTEST_STALL_NS));
	if (!service->sweeps)
		service->calm_ns = until_ns + NS_PER_SEC;
}

static bool is_in_service(const struct profile *profile, u32 thread,
			  const struct profile_thread *member)
{
	const struct profile_thread *other = profile_thread(profile, thread);

	return other->process == member->process && other->cgroup == member->cgroup &&
	       other->owner == member->owner;
}

static u32 own_function(const struct profile *profile, u32 stack)
{
	return stack_function(profile, stack_without_library(profile, stack) ?: stack);
}

/* Takes the hottest function among the service's CPU samples since a time, if it was the hottest
 * yet. */
static void find_hottest(struct watch *watch, struct service *service, u64 from_ns)
{
	const struct profile *profile = watch->output->profile;
	struct profile_thread member = *profile_thread(
		profile, symbolizer_thread(watch->output->symbolizer, &service->busiest));
	struct episode *spike = &service->episodes[INCIDENT_CPU];
	AUTO_FREE u32 *counts = xcalloc(profile->functions.count, sizeof(u32));

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (sample->time_ns < from_ns + watch->output->to_epoch_ns ||
		    !is_in_service(profile, sample->thread, &member))
			continue;

		u32 count = ++counts[own_function(profile, sample->stack)];

		if (count > spike->example_votes) {
			spike->example = *sample;
			spike->example_votes = count;
		}
	}
}

/* Returns whether an episode goes on. */
static bool judge_level(struct watch *watch, struct service *service, enum incident_kind kind,
			bool may_begin, const u64 span_ns[2])
{
	struct episode *episode = &service->episodes[kind];
	double level = kind == INCIDENT_CPU ? service->now.cpu : service->now.runqueue;
	double *usual = kind == INCIDENT_CPU ? &service->usual.cpu : &service->usual.runqueue;
	bool is_high = level > LEVEL_FACTOR * *usual && level > *usual + LEVEL_MARGIN;

	if (is_high && may_begin && !episode->from_ns && service->sweeps >= LEAST_PAST_FOR_LEVEL)
		episode->from_ns = span_ns[0];
	if (is_high && episode->from_ns && span_ns[1] < episode->from_ns + LONGEST_LEVEL_NS) {
		episode->until_ns = span_ns[1];
		episode->level_ns += level * (double)(span_ns[1] - span_ns[0]);
		return true;
	}

	bool is_new_normal = is_high && episode->from_ns;

	end_episode(watch, service, kind);
	average(usual, level, is_new_normal ? 0 : service->sweeps, LONG_PAST);
	return false;
}

static void judge(struct watch *watch, struct service *service, u64 from_ns, u64 until_ns)
{
	double seconds = (double)(until_ns - from_ns) / NS_PER_SEC;
	const u64 span_ns[2] = { from_ns, until_ns };

	service->now.cpu /= seconds;
	service->now.runqueue /= seconds;
	service->now.switches /= seconds;
	judge_stall(watch, service, from_ns, until_ns);

	bool spikes = judge_level(watch, service, INCIDENT_CPU, true, span_ns);

	if (spikes)
		find_hottest(watch, service, service->episodes[INCIDENT_CPU].from_ns);
	/* A service that is busier than usual makes its own threads wait. */
	judge_level(watch, service, INCIDENT_STARVED,
		    !spikes && service->now.runqueue > service->now.cpu / 4, span_ns);
	service->sweeps++;
}

void watch_end_sweep(struct watch *watch, u64 from_ns, u64 until_ns)
{
	for (u32 id = 0; id < watch->services.count; id++) {
		struct service *service = pool_at(&watch->services, id);

		if (service->threads) {
			judge(watch, service, from_ns, until_ns);
		} else if (service->sweeps) {
			for (int kind = 0; kind < INCIDENT_OOM; kind++)
				end_episode(watch, service, kind);
			memset(&service->threads, 0,
			       sizeof(*service) - offsetof(struct service, threads));
		}
		service->now = (struct activity){};
		service->stuck = 0;
		service->is_stuck_at_gil = false;
		service->busiest_ns = 0;
	}
}

void watch_write(struct watch *watch)
{
	for (u32 id = 0; id < watch->services.count; id++)
		for (int kind = 0; kind < INCIDENT_OOM; kind++)
			write_episode(watch, pool_at(&watch->services, id), kind, true);
}
