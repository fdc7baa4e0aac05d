/*
 * The history's sweep: an iterator over all threads, about once a second, with no hook in the
 * scheduler. It sends a reading of each thread that has changed, a stack for each long wait, and
 * stacks for a sample of the young ones. daemon/pipeline/waits/swept_threads.c gives them their
 * times.
 */
#pragma once

#include "bpf/readings.h"
#include "bpf/titles.h"
#include "bpf/wall/cpu_contention.h"
#include "bpf/wall/foreign_stack.h"
#include "bpf/wall/locks.h"

/* For so many sweeps a long wait's stack is put off, if it would lack frames. */
#define PATIENT_SWEEPS 2

/* The kernel's number of the latest sweep, which rises with each. */
static __u64 latest_sweep PRIVATE;

/* By lane: the address space that a sweep is reading, or 0. */
static __u64 visited_mms[LANES] PRIVATE;

#define SLEEPER_SLOTS 65536

/*
 * By tid, a hash of each wait that needs nothing more. Most threads are in one, and a look here
 * misses the CPU's cache less often than one in their task storage. A collision only costs that.
 */
static __u32 sleepers[SLEEPER_SLOTS];

/* A free lane, or 0. Only the latest sweep takes one. */
INLINE __u32 free_lane(__u64 mm, bool *is_mm_stuck)
{
	__u32 found = 0;

	for (__u32 lane = LANES - 1; lane >= LANE_FIRST_SWEEP; lane--) {
		*is_mm_stuck |= mm && visited_mms[lane] == mm;
		found = visited_mms[lane] ? found : lane;
	}
	return found;
}

/* A global function, so that the verifier does not follow each of its paths through the walk. */
GLOBAL int claim_lane(__u64 mm)
{
	bool is_mm_stuck = false;
	__u32 number = free_lane(mm, &is_mm_stuck) % LANES;
	struct lane *lane = bpf_map_lookup_elem(&lanes, &number);

	if (!number || !lane ||
	    __sync_val_compare_and_swap(&visited_mms[number % LANES], 0, mm ?: 1))
		return 0;
	if (lane->sweep != latest_sweep)
		lane->last_mm = lane->put_off_mm = 0;
	lane->sweep = latest_sweep;
	/* The last lane is kept for stacks that need no read. */
	lane->is_memory_busy = is_mm_stuck || number == LANES - 1 || is_mmap_lock_contended(mm);
	return (int)number;
}

/* False if the stack is to be tried again. */
INLINE bool take_swept_user_stack(struct visit *visit, bool is_patient)
{
	struct unwinder *unwinder = visit->unwinder;
	struct lane *lane = visit->lane;
	bool is_busy = lane->is_memory_busy;
	/* Such a thread may be waiting for that very lock or page. */
	bool is_in_kernel = unwinder->event.sample.wall.site.flags & SITE_UNINTERRUPTIBLE;

	if (!begin_walk(unwinder, visit->task))
		return true;
	if (is_busy && is_patient && !is_in_kernel)
		return false;
	if (is_patient && lane->put_off_mm == unwinder->search.mm)
		return false;
	/* Listing the mappings costs more than a copy, so the process's next threads are copied
	 * too. */
	if (lane->last_mm == unwinder->search.mm) {
		unwinder->stack.end = WALK_NEEDS_TABLE;
	} else {
		lane->last_mm = 0;
		walk_foreign_stack(visit);
	}
	if (unwinder->stack.end == WALK_NEEDS_TABLE)
		begin_foreign_copy(visit);
	if (is_patient && unwinder->runtime.saw_unread_interpreter) {
		lane->put_off_mm = unwinder->search.mm;
		return false;
	}
	if (!is_busy)
		walk_runtimes(unwinder, visit->task, true);
	if (!is_busy || is_in_kernel)
		read_awaited_object(unwinder, visit->task, true);
	return publish_foreign_stack(visit);
}

/* Whether it is sent. If the thread has moved on meanwhile, its stack may be torn, so it is not. */
INLINE bool send_swept_wait(struct visit *visit, const struct swept_thread *swept, __u32 state)
{
	struct task_struct *task = visit->task;
	struct sample_event *sample = &visit->unwinder->event.sample;

	identify_task(task, &sample->task);
	name_task(task, &sample->task);
	announce_cgroup(task, &sample->task);
	sample->type = EVENT_SAMPLE;
	sample->session = sweep_state.session;
	sample->time_ns = bpf_ktime_get_ns();
	sample->user_stack = visit->unwinder->runtime.owner.address = 0;
	begin_wall_part(&sample->wall, state, 0);
	sample->wall.kind = WALL_SWEPT;
	sample->wall.swept = swept->wait;
	if (state == SAMPLE_BLOCKED) {
		sample->wall.weight_ns = sample->time_ns - swept->blocked_since_ns + 1;
		read_wait_site(&sample->wall.site, task, task->__state);
	} else {
		sample->wall.weight_ns = queued_for_ns(task, sample->time_ns) + 1;
		sample->cpu = cpu_of(task);
		explain_open_wait(&sample->wall, visit->unwinder->task);
	}
	if (wants_titles(sweep_state.session) && !visit->lane->is_memory_busy)
		announce_title(visit->unwinder, task, true);
	return take_task_kernel_stack(&visit->unwinder->stack, task, &sample->kernel_stack) &&
	       take_swept_user_stack(visit, swept->attempts < PATIENT_SWEEPS) && !is_on_cpu(task) &&
	       switches_of(task) == swept->wait.switches && send_foreign_sample(visit->unwinder);
}

/* False if there is nothing more to do for the thread. Inlined, it would take the walk's stack. */
static __attribute__((noinline)) bool report_change(struct task_struct *task,
						    struct swept_thread *swept, __u32 state)
{
	struct reading_event reading = { .state = state };

	if (!take_reading(task, &reading))
		return false;
	reading.wait.thread = swept->wait.thread = swept->wait.thread ?: new_thread_key(task);
	if (!send_event(&reading, sizeof(reading), false))
		return false;
	*swept = (struct swept_thread){ .wait = reading.wait,
					.blocked_since_ns = reading.blocked_since_ns,
					.generation = sweep_state.generation };
	if (!(*(volatile unsigned int *)&task->flags & PF_EXITING))
		return true;
	/* Its own last reading may have overtaken this one. */
	reading.flags |= READING_EXITED;
	send_event(&reading, sizeof(reading), false);
	return false;
}

/* A lock may change hands while a thread sleeps on. The daemon then drops the holder that it has.
 */
static __attribute__((noinline)) void check_holder(struct task_struct *task,
						   struct swept_thread *swept)
{
	struct reading_event reading = { .state = SAMPLE_BLOCKED };
	__u32 value = 0;

	bpf_copy_from_user_task(&value, sizeof(value), (void *)swept->owner_address, task, 0);
	if (value == swept->owner_value || !take_reading(task, &reading))
		return;
	reading.wait.thread = swept->wait.thread;
	reading.flags |= READING_NEW_HOLDER;
	swept->lacks_holder = send_event(&reading, sizeof(reading), false);
}

GLOBAL int is_young_wait_sampled(__u64 state)
{
	if (state >= SAMPLE_STATES)
		return false;
	sweep_state.found[state]++;
	return bpf_get_prandom_u32() <= sweep_state.chance[state] &&
	       sweep_state.stacks_left[state]-- > 0;
}

INLINE bool wants_stack(struct task_struct *task, const struct swept_thread *swept, __u32 state)
{
	__u64 now = bpf_ktime_get_ns();

	if (state == SAMPLE_RUNNING)
		return false;
	if (state == SAMPLE_BLOCKED && now - swept->blocked_since_ns >= LONG_WAIT_NS)
		return true;
	/* The worker has woken to start this sweep, so its young waits say nothing. */
	if (task->tgid == bpf_get_current_pid_tgid() >> 32)
		return false;
	/* The sweep itself has taken the CPU from this one. */
	if (state == SAMPLE_RUNNABLE && now - queued_for_ns(task, now) > sweep_state.began_ns)
		return false;
	return is_young_wait_sampled(state);
}

/* Hundreds may wait for a lock that keeps changing hands, so they get new stacks as young waits do.
 */
INLINE void visit_wait(struct visit *visit, struct swept_thread *swept, __u32 state)
{
	if (swept->has_stack && !swept->lacks_holder && !visit->lane->is_memory_busy)
		check_holder(visit->task, swept);
	if (swept->has_stack && (!swept->lacks_holder || !is_young_wait_sampled(SAMPLE_BLOCKED)))
		return;
	swept->attempts++;
	if (!send_swept_wait(visit, swept, state)) {
		visit->lane->last_mm = 0;
		return;
	}
	swept->has_stack = true;
	swept->lacks_holder = false;
	swept->owner_address = visit->unwinder->runtime.owner.address;
	swept->owner_value = visit->unwinder->runtime.owner.value;
}

SEC("iter.s/task")
int sweep(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	struct visit visit = {};

	if (iterator->meta->session_id > latest_sweep) {
		latest_sweep = iterator->meta->session_id;
		compare_clocks();
	}
	if (!task || task->flags & PF_EXITING)
		return 0;
	if (iterator->meta->session_id < latest_sweep)
		return ITERATOR_RETRY;

	__u32 *sleeper = &sleepers[(__u32)task->pid % SLEEPER_SLOTS];
	__u32 hash =
		hash_more(hash_more(task->start_time, switches_of(task)), sweep_state.generation) |
		1;

	if (*sleeper == hash && task->__state)
		return 0;

	struct swept_thread *swept =
		bpf_task_storage_get(&swept_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!swept)
		return 0;

	bool is_unchanged = swept->blocked_since_ns && task->__state &&
			    swept->wait.switches == switches_of(task) &&
			    swept->generation == sweep_state.generation;

	bool is_known = is_unchanged && swept->has_stack;

	if (is_known && !swept->owner_address) {
		*sleeper = hash;
		return 0;
	}
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > ring_size / 4)
		return ITERATOR_RETRY;

	__u32 state = state_of(task);

	if (!is_known && ((!is_unchanged && !report_change(task, swept, state)) ||
			  !wants_stack(task, swept, state)))
		return 0;

	__u32 lane = claim_lane((__u64)BPF_CORE_READ(task, mm));

	if (begin_visit(&visit, task, lane))
		visit_wait(&visit, swept, state);
	visited_mms[lane % LANES] = 0;
	return 0;
}
