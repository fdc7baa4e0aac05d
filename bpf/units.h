/*
 * Whether a cgroup belongs to a systemd unit, by the rule of lib/protocol/unit.h. It goes by names,
 * since a unit that restarts gets a new cgroup, with a new id.
 */
#pragma once

#include "bpf/state.h"

#define MAX_CGROUP_DEPTH 32

#define SLICE_SUFFIX 0x2e736c696365ULL /* ".slice" */
#define SLICE_SUFFIX_MASK 0xffffffffffffULL

/* From a cgroup up to the root, a byte of a name in each step: the BPF stack has no room for one.
 */
struct unit_walk {
	const struct unit_pattern *unit;
	__u64 cgroup;
	__u64 name; /* 0 until the cgroup is entered */
	__u64 first_step;
	__u64 tail;			/* the name's last 8 bytes so far */
	__u64 differs, differs_escaped; /* from the prefix: as it is, and behind an underscore */
	__u64 is_within;
};

/*
 * Linux 6.1 verifies a loop's callback once, with the values of the first step, and removes the
 * branches that those do not take. So it must not know them.
 */
volatile __u64 unknown_zero;

INLINE void end_cgroup_name(struct unit_walk *walk)
{
	const struct unit_pattern *unit = walk->unit;
	struct cgroup *cgroup = (struct cgroup *)walk->cgroup;

	if ((!walk->differs || !walk->differs_escaped) &&
	    (walk->tail & unit->suffix_mask) == unit->suffix)
		walk->is_within = 1;
	else if (unit->system_only && (walk->tail & SLICE_SUFFIX_MASK) != SLICE_SUFFIX)
		walk->is_within = 0;
	walk->cgroup = (__u64)BPF_CORE_READ(cgroup, self.parent, cgroup);
	walk->name = 0;
}

INLINE __u8 prefix_difference(const struct unit_pattern *unit, __u64 at, __u8 byte)
{
	if (at >= unit->prefix_length)
		return 0;
	OPAQUE(at);
	return unit->prefix[at % CGROUP_NAME_SIZE] ^ byte;
}

static long unit_walk_loop(__u32 step, struct unit_walk *walk)
{
	struct cgroup *cgroup = (struct cgroup *)walk->cgroup;
	__u8 byte;

	if (!walk->name) {
		if (!BPF_CORE_READ(cgroup, self.parent))
			return 1;
		walk->name = (__u64)BPF_CORE_READ(cgroup, kn, name);
		walk->first_step = step;
		walk->tail = walk->differs = walk->differs_escaped = 0;
	}

	__u64 at = step - walk->first_step;

	bpf_probe_read_kernel(&byte, 1, (void *)(walk->name + at));
	walk->differs |= prefix_difference(walk->unit, at, byte);
	walk->differs_escaped |= at ? prefix_difference(walk->unit, at - 1, byte) : byte ^ '_';
	if (byte)
		walk->tail = walk->tail << 8 | byte;
	else
		end_cgroup_name(walk);
	return 0;
}

/* A cgroup can be neither renamed nor moved, so its answer holds for the whole session. */
GLOBAL int within_unit(__u32 session, __u64 cgroup)
{
	__u64 slot = session, id = BPF_CORE_READ((struct cgroup *)cgroup, kn, id);

	OPAQUE(slot);

	struct unit_pattern *unit = &sessions[slot % MAX_SESSIONS].unit;
	volatile __u64 *cached = &unit->answers[id % UNIT_ANSWERS];
	__u64 key = (id << 1) ^ ((__u64)session << 32), answer = *cached ^ key;

	if (answer <= 1)
		return (int)answer;

	__u64 zero = unknown_zero;
	struct unit_walk walk = { unit, cgroup, zero, zero, zero, zero, zero, zero };

	bpf_loop(MAX_CGROUP_DEPTH * CGROUP_NAME_SIZE, unit_walk_loop, &walk, 0);
	*cached = key | walk.is_within;
	return (int)walk.is_within;
}
