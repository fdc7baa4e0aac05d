/*
 * Samples a thread's growth by bytes, and takes the stacks of those samples.
 *
 * The pages of a thread are cut into strata. One page of each, drawn at random, is sampled for the
 * whole stratum. So no pattern can be in step with the samples, and a thread's total is off by less
 * than one stratum. Growth of a stratum's size or more, such as a huge page, is a sample of its
 * own.
 */
#pragma once

#include "bpf/cgroups.h"
#include "bpf/memory/accounts.h"
#include "bpf/user_stack.h"

/*
 * A stratum is one page, until a CPU takes more than a sample in each such interval. Its size then
 * doubles for each so many samples in excess.
 */
#define GROWTH_SAMPLE_INTERVAL_NS 1000000ULL
#define GROWTH_SAMPLES_PER_DOUBLING 64
#define MAX_STRATUM_SHIFT 11
/* It is never more than this part of what its thread has grown by. */
#define STRATUM_DIVISOR 16
/* A sample with a copy of its stack counts as this many. */
#define SAMPLES_PER_COPY 3

/* Amounts are in pages. */
struct thread_growth {
	__u64 mm, generation; /* that the rest is about */
	__u64 total;
	__u32 stratum, next_stratum;
	__u32 at, chosen; /* places in the stratum */
	/* For fault events: how much of its local parts is counted, and the last hugetlb usage. */
	__s32 counted[RSS_MEMBERS];
	__u64 hugetlb;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_growth);
} thread_growths SEC(".maps");

/* The sample that a CPU is taking. */
struct pending_growth {
	__u64 bytes; /* 0 if there is none */
	__u32 slots, kind;
	__u64 busy_until_ns; /* if each sample so far took an interval */
	struct task_id scratch;
};

DEFINE_PER_CPU(own_pending_growth, pending_growths, struct pending_growth)

GLOBAL int memory_sessions_of_current(void)
{
	struct pending_growth *pending = own_pending_growth();

	return pending ? (int)memory_sessions_wanting(bpf_get_current_task_btf(), &pending->scratch)
		       : 0;
}

INLINE void lose_growth(__u32 slots, __u64 bytes)
{
	for (int slot = 0; slot < MAX_MEMORY_SESSIONS; slot++) {
		struct session_state *session = find_session(memory.sessions[slot]);

		if (session && slots >> slot & 1)
			count_weight(session, SAMPLE_RUNNING, bytes, false);
	}
}

/* Books a sample on this CPU, and returns the size of stratum that the CPU can afford. */
INLINE __u32 affordable_stratum(struct pending_growth *pending)
{
	const __u64 step_ns = GROWTH_SAMPLES_PER_DOUBLING * GROWTH_SAMPLE_INTERVAL_NS;
	__u64 now = bpf_ktime_get_ns();
	__u64 ahead = pending->busy_until_ns > now ? pending->busy_until_ns - now : 0;

	if (ahead > MAX_STRATUM_SHIFT * step_ns)
		ahead = MAX_STRATUM_SHIFT * step_ns;
	pending->busy_until_ns = now + ahead + GROWTH_SAMPLE_INTERVAL_NS;
	return 1U << ahead / step_ns;
}

/* The pages that this growth is a sample of, or 0. */
INLINE __u64 sampled_pages(struct thread_growth *thread, __u32 pages)
{
	thread->total += pages;
	if (pages >= thread->next_stratum)
		return pages;

	__u64 weight = thread->chosen - thread->at < pages ? thread->stratum : 0;

	thread->at += pages;
	if (thread->at < thread->stratum)
		return weight;
	thread->at -= thread->stratum;
	thread->stratum = thread->next_stratum;
	thread->chosen = bpf_get_prandom_u32() % thread->stratum;
	return weight + (thread->chosen < thread->at ? thread->stratum : 0);
}

/* Makes a sample the pending one; false if it is not to be sent. */
GLOBAL int begin_growth_sample(struct thread_growth *thread, __u64 pages, __u32 kind, __u32 slots)
{
	struct pending_growth *pending = own_pending_growth();

	if (!thread || !pending)
		return false;

	__u64 most = thread->total / STRATUM_DIVISOR ?: 1;
	__u64 affordable = slots ? affordable_stratum(pending) : 1U << MAX_STRATUM_SHIFT;

	thread->next_stratum = affordable < most ? affordable : most;
	if (!slots)
		return false;
	for (__u32 slot = 0; slot < MAX_MEMORY_SESSIONS; slot++)
		if (slots >> slot & 1)
			open_account(thread->mm, slot);
	/* A kernel may preempt the tracepoint's program, and then run that of a fault event. */
	if (pending->bytes) {
		lose_growth(slots, pages << page_shift);
		return false;
	}
	pending->bytes = pages << page_shift;
	__asm__ volatile("" ::: "memory");
	pending->slots = slots;
	pending->kind = kind;
	return true;
}

/* Takes the current thread's growth; true if send_growth_sample() is to follow. */
INLINE bool sample_growth(struct thread_growth *thread, __u32 pages, __u32 kind)
{
	__u64 weight = sampled_pages(thread, pages);

	return weight && begin_growth_sample(thread, weight, kind, memory_sessions_of_current());
}

/* Fills in all but the stack; false if the session has ended. */
GLOBAL int describe_growth(struct sample_event *sample, __u32 session_id, __u64 bytes, __u32 kind)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!sample || !find_session(session_id) || !identify_task(task, &sample->task))
		return false;
	name_own_task(&sample->task);
	announce_cgroup(task, &sample->task);
	sample->type = EVENT_SAMPLE;
	sample->session = session_id;
	sample->time_ns = bpf_ktime_get_ns();
	sample->cpu = bpf_get_smp_processor_id();
	sample->user_stack = sample->kernel_stack = 0;
	sample->wall.weight_bytes = bytes;
	sample->wall.state = SAMPLE_RUNNING;
	sample->wall.kind = WALL_SAMPLED;
	sample->wall.memory = kind;
	return true;
}

/*
 * Interrupts are on here, so a CPU sample may come in mid-walk. That does no harm, since these
 * programs are loaded with per-CPU scratch memory of their own. The walk takes no lock and causes
 * no fault, so it may run under those that the memory manager holds.
 *
 * A sample has no kernel frames: they would be those of a page fault, and the same for all.
 */
INLINE void send_growth_sample(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pending_growth *pending = own_pending_growth();
	struct unwinder *unwinder = own_unwinder();

	if (!pending || !unwinder)
		return;

	struct sample_event *sample = &unwinder->event.sample;

	unwinder->copy.is_of_growth = true;
#pragma clang loop unroll(disable)
	for (int slot = 0; slot < MAX_MEMORY_SESSIONS; slot++)
		if (pending->slots >> slot & 1 &&
		    describe_growth(sample, memory.sessions[slot], pending->bytes, pending->kind))
			count_sample(sample, send_with_own_stack(unwinder, task, false));
	if (unwinder->stack.end == WALK_NEEDS_TABLE)
		pending->busy_until_ns += (SAMPLES_PER_COPY - 1) * GROWTH_SAMPLE_INTERVAL_NS;
	pending->bytes = 0;
}
