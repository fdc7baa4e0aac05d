/* Gets a part of the daemon's history. Every function logs its own failure. */
#pragma once

#include "cli/sources/target/container.h"
#include "lib/profile/profile.h"
#include "lib/protocol/message.h"

/* All zero is no history. */
struct history_options {
	const char *since, *until;
	const char *name, *cgroup, *unit;
	struct container_prefix container;
	bool titles; /* without it none come, since they can hold secrets */
	const char *socket;
	const u32 *pids, *tids;
	size_t pid_count, tid_count;
	bool per_thread;
	bool wall, usage; /* the waits and the kernel's accounting, besides the CPU samples */
	bool only_totals; /* by thread, with the hottest functions: a long range may come summarized
			   */
	bool only_incidents;
	const char *role; /* of the range, for messages, if a command has two */
};

/* Checks the times as far as it can without a daemon; 0 or EXIT_USAGE. */
int history_check(const struct history_options *options, const char *command);

/* Adds the samples to `profile`, and passes each chunk to `keep` unless NULL; 0 or -errno. */
int history_fetch(const struct history_options *options, struct profile *profile,
		  int (*keep)(void *context, const struct chunk *chunk), void *context);

/* What is held, in words and to be freed, from a message with from_ns and until_ns. */
char *history_describe_held(const json_t *message);

/* Says what a part of the history, saved or not, lacks. It says nothing of any other profile. */
void history_warn_of_resolution(const struct profile *profile, bool needs_waits);

/*
 * Drops the usage of a part of the history if only some of the range has it, since it would pass
 * for that of all. It is also too coarse for a view that `needs_times`.
 */
void history_settle_usage(struct profile *profile, bool needs_times);
