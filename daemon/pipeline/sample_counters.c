#include "daemon/pipeline/sample_counters.h"

const char *loss_name(enum loss loss)
{
	static const char *const names[LOSSES] = {
		[LOSS_RING_FULL] = "ring_full",	  [LOSS_STACK_MAP] = "stack_map",
		[LOSS_BACKLOG] = "backlog",	  [LOSS_SLOW_CLIENT] = "slow_client",
		[LOSS_UNFINISHED] = "unfinished",
	};

	return names[loss];
}

const char *walk_end_name(enum walk_end end)
{
	static const char *const names[WALK_ENDS] = {
		[WALK_TOO_DEEP] = "too_deep",
		[WALK_NO_RULE] = "no_unwind_data",
		[WALK_UNSUPPORTED_RULE] = "unsupported_rule",
		[WALK_LOST_REGISTER] = "lost_register",
		[WALK_UNREADABLE_STACK] = "unreadable_stack",
		[WALK_BAD_ADDRESS] = "bad_address",
		[WALK_FOREIGN_CODE] = "32_bit",
		[WALK_TOO_MANY_FILES] = "too_many_files",
		[WALK_NO_ROOM_FOR_COPY] = "no_room_for_copy",
		[WALK_MOVED_ON] = "moved_on",
		[WALK_NO_KNOWN_START] = "no_known_start",
		[WALK_NO_FRAME_POINTERS] = "no_frame_pointers",
	};

	return names[end];
}

u64 sample_counters_delivered(const struct sample_counters *counters)
{
	u64 sum = 0;

	for (int end = 0; end < WALK_ENDS; end++)
		sum += counters->by_end[end];
	return sum;
}

u64 sample_counters_lost(const struct sample_counters *counters)
{
	u64 sum = 0;

	for (int loss = 0; loss < LOSSES; loss++)
		sum += counters->lost[loss];
	return sum;
}

void sample_counters_add(struct sample_counters *sum, const struct sample_counters *counters)
{
	for (int end = 0; end < WALK_ENDS; end++)
		sum->by_end[end] += counters->by_end[end];
	for (int loss = 0; loss < LOSSES; loss++)
		sum->lost[loss] += counters->lost[loss];
}

static void count(struct profile *profile, const char *prefix, const char *name, u64 amount)
{
	char full_name[64];

	if (!name || !amount)
		return;
	snprintf(full_name, sizeof(full_name), "%s%s", prefix, name);
	profile_count(profile, full_name, amount);
}

void sample_counters_publish(const struct sample_counters *counters, struct profile *profile)
{
	count(profile, "", COUNTER_TAKEN,
	      sample_counters_delivered(counters) + sample_counters_lost(counters));
	count(profile, "", COUNTER_DELIVERED, sample_counters_delivered(counters));
	for (int end = 0; end < WALK_ENDS; end++)
		count(profile, COUNTER_TRUNCATED, walk_end_name(end), counters->by_end[end]);
	for (int loss = 0; loss < LOSSES; loss++)
		count(profile, COUNTER_LOST, loss_name(loss), counters->lost[loss]);
}
