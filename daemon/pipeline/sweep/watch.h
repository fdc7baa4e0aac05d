/*
 * Compares each service with its own past, after each sweep, and adds incidents to the profile
 * (docs/incidents.md). A service is the processes with one name, cgroup and owner.
 */
#pragma once

#include "bpf/shared/events.h"
#include "lib/profile/access_filter.h"

/* Where swept time goes. All other times here are on the clock of now_ns(). */
struct sweep_output {
	struct profile *profile;
	struct symbolizer *symbolizer;
	u64 to_epoch_ns;
};

struct watch;

/* It keeps the pointer, and the output may change with watch_move(). */
struct watch *watch_new(const struct sweep_output *output);
void watch_free(struct watch *watch);

/* Call when the output has a new profile, with a copier from the old one. */
void watch_move(struct watch *watch, struct access_filter *copier);

/* A thread has joined or left its service. */
void watch_join(struct watch *watch, const struct task_id *task);
void watch_leave(struct watch *watch, const struct task_id *task);

/* What a thread has used since the last sweep. */
void watch_add_usage(struct watch *watch, const struct task_id *task,
		     const struct profile_usage *usage);

/* A wait that has turned out to be short, or is for a CPU. */
void watch_add_short_wait(struct watch *watch, const struct task_id *task,
			  const struct profile_sample *wait);

/* A long wait that goes on; for each sweep, until it returns that the wait is of no interest. */
bool watch_add_long_wait(struct watch *watch, const struct task_id *task,
			 const struct profile_sample *wait, u64 from_ns, bool has_worked);

/* One of those that were of interest has ended. */
void watch_end_long_wait(struct watch *watch, const struct task_id *task, u64 until_ns);

void watch_add_oom_kill(struct watch *watch, const struct task_id *task, u64 time_ns);

/* Judges the time between two sweeps. */
void watch_end_sweep(struct watch *watch, u64 from_ns, u64 until_ns);

/* Adds the incidents that go on, as far as they have come. */
void watch_write(struct watch *watch);
