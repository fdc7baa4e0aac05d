/* What is remembered of the programs that run generated code; discovery.h fills it in. */
#pragma once

#include "bpf/runtimes/notice.h"
#include "bpf/stacks.h"

#define LISTED_SLOTS 1024

/* Tells the program that the unwinder's task runs from any other, past or future. */
GLOBAL __u64 program_id(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct task_struct *leader = BPF_CORE_READ(task_of(unwinder), group_leader);

	return hash_more(hash_more(hash_seed + BPF_CORE_READ(leader, self_exec_id),
				   BPF_CORE_READ(leader, tgid)),
			 BPF_CORE_READ(leader, start_time));
}

/* All CPUs write here, and `check` shows a torn entry, or that of another program. */
static struct listed_program {
	__u64 check, again_ns;
	struct runtime_file generator;
} listed_programs[LISTED_SLOTS];

INLINE struct listed_program *listing_of(const struct unwinder *unwinder)
{
	return &listed_programs[unwinder->event.sample.task.pid % LISTED_SLOTS];
}

GLOBAL __u64 listing_check(struct unwinder *unwinder, const struct runtime_file *generator)
{
	if (!generator)
		return 0;

	__u64 check = program_id(unwinder);

	for (__u64 i = 0; i < sizeof(*generator) / sizeof(__u64); i++)
		check = hash_more(check, ((const __u64 *)generator)[i]);
	return check;
}

/* Its id is 0 if the walk has met none. */
INLINE struct runtime_file *generator_of(struct unwinder *unwinder)
{
	__u64 id = unwinder->runtime.generator;

	OPAQUE(id);
	return &unwinder->runtime.met[id < RUNTIME_IDS ? id : RUNTIME_NONE];
}

/* Lets the walk meet the runtime that the program is known to map; false if none is known. */
GLOBAL int recall_generator(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	const struct listed_program *listed = listing_of(unwinder);
	__u64 id = listed->generator.id;

	OPAQUE(id);
	if (!id || id >= RUNTIME_IDS)
		return false;

	struct runtime_file *met = meet_runtime(&unwinder->runtime, id);

	*met = listed->generator;
	if (listed->check != listing_check(unwinder, met)) {
		met->id = RUNTIME_NONE;
		return false;
	}
	unwinder->runtime.generator = id;
	return true;
}
