#include "daemon/runtimes/runtimes.h"

#include "daemon/ipc/channel.h"
#include "daemon/runtimes/hotspot/jvms.h"
#include "daemon/runtimes/table.h"
#include "lib/base/io.h"

struct runtimes *runtimes_new(sd_event *loop, const struct module_handles *bpf, const int *channels)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	blobs_init(&runtimes->blobs, bpf->blob_map);
	thread_names_init(&runtimes->thread_names);
	runtimes->perf_maps = perf_maps_new(loop, channels[CHANNEL_PERF_MAPS]);
	runtimes->jvms =
		jvms_new(loop, &runtimes->blobs, bpf->hotspot_requests, channels[CHANNEL_JVMS]);
	if (!runtimes->jvms)
		runtimes_free(TAKE_PTR(runtimes));
	return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	jvms_free(runtimes->jvms);
	perf_maps_free(runtimes->perf_maps);
	thread_names_release(&runtimes->thread_names);
	blobs_release(&runtimes->blobs);
	free(runtimes);
}

void runtimes_on_read(struct runtimes *runtimes, void (*read)(void *context), void *context)
{
	perf_maps_on_read(runtimes->perf_maps, read, context);
	jvms_on_read(runtimes->jvms, read, context);
}

static char *decode_name(const struct runtimes *runtimes, u32 id, u64 key)
{
	const struct runtime *runtime = runtime_with_id(id);

	return runtime && runtime->decode_name ? runtime->decode_name(&runtimes->blobs, key) : NULL;
}

static void take_thread_name(struct runtimes *runtimes, const struct thread_name_event *event)
{
	AUTO_FREE char *name = decode_name(runtimes, event->runtime, event->key);

	thread_names_set(&runtimes->thread_names, &event->task, name ?: "");
}

void runtimes_handle(struct runtimes *runtimes, const void *event, size_t size)
{
	const struct jit_event *jit = event;
	const struct blob_event *blob = event;

	switch (*(const u32 *)event) {
	case EVENT_JIT:
		perf_maps_catch_up(runtimes->perf_maps, jit->pid, jit->start_ns, now_ns());
		break;
	case EVENT_JVM:
		jvms_announce(runtimes->jvms, event);
		break;
	case EVENT_THREAD_NAME:
		take_thread_name(runtimes, event);
		break;
	default:
		blobs_add(&runtimes->blobs, blob, size);
		jvms_read_ahead(runtimes->jvms, blob->key);
		break;
	}
}

bool stack_has_generated_code(const struct raw_stack *stack)
{
	for (size_t i = 0; stack && stack->runtime.jit_pid && i < stack->count; i++)
		if (stack->frames[i] > FRAME_GENERATED)
			return true;
	return false;
}

bool runtimes_are_ready(struct runtimes *runtimes, const struct raw_stack *stack, u64 time_ns)
{
	if (stack && stack->runtime.walker == RUNTIME_HOTSPOT &&
	    !jvms_catch_up(runtimes->jvms, stack))
		return false;
	return !stack_has_generated_code(stack) ||
	       perf_maps_catch_up(runtimes->perf_maps, stack->runtime.jit_pid,
				  stack->runtime.jit_start_ns, time_ns);
}

bool runtimes_add_frames(const struct runtimes *runtimes, struct profile *profile,
			 const struct raw_stack *stack, u64 word, id_list *frames)
{
	const struct runtime *runtime = runtime_with_id(stack->runtime.walker);
	struct naming naming = { profile, &runtimes->blobs, runtimes->jvms, &stack->runtime };

	return runtime && runtime->add_frames(&naming, word, frames);
}

const char *runtimes_find_thread_name(struct runtimes *runtimes, const struct task_id *task)
{
	const char *name = thread_names_find(&runtimes->thread_names, task);

	if (!name && jvms_want_thread_names(runtimes->jvms, task->pid, task->process_start_ns))
		thread_names_set(&runtimes->thread_names, task, "");
	return name && *name ? name : NULL;
}

u32 runtimes_add_thread_name(const struct runtimes *runtimes, struct profile *profile,
			     const struct raw_stack *stack)
{
	u64 last = stack && stack->runtime.words ? stack->words[stack->runtime.words - 1] : 0;
	AUTO_FREE char *name =
		last && WORD_KIND(last) == WORD_THREAD_NAME
			? decode_name(runtimes, stack->runtime.walker, WORD_VALUE(last))
			: NULL;

	return name ? profile_add_string(profile, name) : 0;
}
