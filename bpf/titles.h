/*
 * A process's title: its command line as /proc/PID/cmdline has it. It is read for each sample of a
 * session that wants it, and sent ahead of the sample if it has changed.
 */
#pragma once

#include "bpf/runtimes/reader.h"

_Static_assert(sizeof(struct title_event) <= BLOB_MAX_SIZE, "a title is read into the blob");

INLINE bool wants_titles(__u32 session)
{
	return sessions[session % MAX_SESSIONS].wants_titles;
}

/* Linux 6.1 forgets what a comparison has told it of a value that was spilled before. */
INLINE __u64 bounded_title_size(__u64 size)
{
	size = size < TITLE_MAX_SIZE ? size : TITLE_MAX_SIZE;
	OPAQUE(size);
	return size % BLOB_MAX_SIZE;
}

static long hash_title_loop(__u32 index, struct blob_event **blob)
{
	const __u64 *words = (__u64 *)((struct title_event *)(*blob)->bytes)->text;

	OPAQUE(index);
	if (index >= TITLE_MAX_SIZE / 8)
		return 1;
	(*blob)->key = hash_more((*blob)->key, words[index]);
	return 0;
}

/* Sends the `size` bytes that have been read, unless they are the process's last title. */
GLOBAL int publish_title(struct unwinder *unwinder, __u64 size, int ends_at_nul)
{
	if (!unwinder)
		return 0;

	struct blob_event *blob = &unwinder->runtime.blob;
	struct title_event *event = (struct title_event *)blob->bytes;
	const struct task_id *task = &unwinder->event.sample.task;
	const __u64 *name = (__u64 *)task->process;

	/* What follows that NUL may be the environment, which must not leave the kernel. */
	if (ends_at_nul) {
		long with_nul = bpf_probe_read_kernel_str(event->text, bounded_title_size(size) + 1,
							  event->text);

		size = with_nul > 0 ? with_nul - 1 : 0;
	}
	size = bounded_title_size(size);
	*(__u64 *)(event->text + size) = 0;
	event->type = EVENT_TITLE;
	event->size = size;
	event->task = *task;
	blob->key = hash_more(hash_more(hash_seed, task->process_start_ns), task->pid);
	blob->key = hash_more(hash_more(hash_more(blob->key, task->owner), name[0]), name[1]);

	struct blob_event *context = blob;
	__u64 *slot = &title_map[task->pid % TITLE_SLOTS];

	bpf_loop((size + 7) / 8, hash_title_loop, &context, 0);
	if (*slot != blob->key &&
	    send_event(event, offsetof(struct title_event, text) + size, false))
		*slot = blob->key;
	return 0;
}

/*
 * For the task of the unwinder's sample. The kernel's rule: if the NUL after the last argument has
 * been overwritten, as by setproctitle(), the title is one string that may run on into the
 * environment. Otherwise it is the arguments and nothing else.
 */
INLINE void announce_title(READER)
{
	struct title_event *event = (struct title_event *)unwinder->runtime.blob.bytes;
	struct mm_struct *mm = task->mm;

	if (!mm)
		return;

	__u64 start = mm->arg_start, end = mm->arg_end, env_end = mm->env_end;
	__u64 limit = mm->env_start == end ? env_end : end;

	if (!env_end || start >= end || !read_memory(SAME_READER, event->text, 1, end - 1))
		return;

	bool runs_on = event->text[0];
	__u64 size = bounded_title_size((runs_on ? limit : end) - start);

	/* After an exec, other bytes would be at these addresses. */
	if (read_memory(SAME_READER, event->text, size, start) &&
	    (__u64)BPF_CORE_READ(task, mm) == (__u64)mm)
		publish_title(unwinder, size, runs_on);
}

GLOBAL int announce_own_title(struct unwinder *unwinder)
{
	if (unwinder)
		announce_title(unwinder, bpf_get_current_task_btf(), false);
	return 0;
}
