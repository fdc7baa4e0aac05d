/* Which part of the history a client asks for (docs/protocol.md). */
#pragma once

#include "bpf/shared/events.h"
#include "lib/profile/profile.h"
#include "lib/protocol/message.h"

/* A thread must pass every filter that is set. */
struct selection {
	u64 since_ns, until_ns;
	u32 viewer; /* the OWNER() of an ordinary user, or 0 */
	struct pool pids, tids;
	struct name_pattern *name;
	char *cgroup, *unit, *container, *description;
	bool system_only; /* of the units with that name */
	enum grouping grouping;
	bool waits, usage; /* besides the CPU samples */
	bool only_totals;  /* by thread, for which a long range may be read from summaries */
	bool only_incidents;
	bool titles;
};

/* Reads a "history" request; 0, or -EINVAL and why for the user. To be released either way. */
int selection_parse(struct selection *selection, const json_t *message, struct error *error);

/* Frees what it holds. */
void selection_release(struct selection *selection);

/* Whether it wants one of a profile's threads. */
bool selection_wants(const struct selection *selection, const struct profile *profile, u32 thread);
