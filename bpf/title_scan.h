/* Reads the titles of recorded processes that no sample hits: an iterator that may sleep. */
#pragma once

#include "bpf/titles.h"
#include "bpf/wall/foreign_stack.h"
#include "bpf/wall/locks.h"

struct title_search {
	struct task_struct *task;
	struct task_id *id;
	__u32 found;
};

static long find_title_session_loop(__u32 slot, struct title_search *search)
{
	const struct session_state *session = &sessions[slot % MAX_SESSIONS];

	/* The history has its sweeps for this. */
	if (!session->key || !session->wants_titles || !session->wants_thread_events ||
	    !session_wants(session, search->task, search->id))
		return 0;
	search->found = true;
	return 1;
}

/* It runs in the same thread as `inspect`, and so shares its lane. */
SEC("iter.s/task")
int scan_titles(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	struct unwinder *unwinder = unwinder_scratch(LANE_INSPECT);

	if (unwinder && !iterator->meta->seq_num)
		unwinder->search.mm = 0;
	if (!task || !unwinder || !identify_task(task, &unwinder->event.sample.task))
		return 0;

	struct title_search search = { task, &unwinder->event.sample.task, unknown_zero };
	__u64 mm = (__u64)BPF_CORE_READ(task, mm);
	bool is_leader = task->pid == task->tgid;

	/* A --tid may be of any thread, but most processes need only one look. */
	if (!mm || (!is_leader && mm == unwinder->search.mm))
		return 0;
	bpf_loop(session_slots_used, find_title_session_loop, &search, 0);
	if (!search.found || is_mmap_lock_contended(mm))
		return 0;
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > ring_size / 4)
		return ITERATOR_RETRY;
	name_task(task, search.id);
	announce_title(unwinder, task, true);
	unwinder->search.mm = mm;
	return 0;
}
