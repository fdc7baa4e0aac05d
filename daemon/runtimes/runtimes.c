#include "daemon/runtimes/runtimes.h"

#include "daemon/runtimes/table.h"
#include "lib/base/io.h"

struct runtimes *runtimes_new(sd_event *loop, u64 *blob_map, int channel)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	blobs_init(&runtimes->blobs, blob_map);
	runtimes->perf_maps = perf_maps_new(loop, channel);
	return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
	blobs_release(&runtimes->blobs);
	perf_maps_free(runtimes->perf_maps);
	free(runtimes);
}

void runtimes_handle(struct runtimes *runtimes, const void *event, size_t size)
{
	const struct jit_event *jit = event;

	if (jit->type == EVENT_JIT)
		perf_maps_catch_up(runtimes->perf_maps, jit->pid, jit->start_ns, now_ns());
	else
		blobs_add(&runtimes->blobs, event, size);
}

bool stack_has_generated_code(const struct raw_stack *stack)
{
	for (size_t i = 0; stack && stack->runtime.jit_pid && i < stack->count; i++)
		if (stack->frames[i] & FRAME_ANONYMOUS)
			return true;
	return false;
}

bool runtimes_are_ready(struct runtimes *runtimes, const struct raw_stack *stack, u64 time_ns)
{
	return !stack_has_generated_code(stack) ||
	       perf_maps_catch_up(runtimes->perf_maps, stack->runtime.jit_pid,
				  stack->runtime.jit_start_ns, time_ns);
}

void runtimes_add_frames(const struct runtimes *runtimes, struct profile *profile,
			 const struct raw_stack *stack, interpreted_frames *frames)
{
	const struct runtime *runtime = runtime_of_words(&stack->runtime);
	u32 anchor = stack->count;

	for (size_t i = runtime ? stack->runtime.words : 0; i--;) {
		u64 word = stack->words[i];
		u32 frame = WORD_KIND(word) == WORD_CODE
				    ? runtime->add_frame(profile, &runtimes->blobs, word)
				    : 0;

		if (WORD_KIND(word) == WORD_ANCHOR)
			anchor = MIN(anchor, WORD_VALUE(word));
		if (frame)
			VECTOR_PUSH(frames, (struct interpreted_frame){ frame, anchor });
	}
}

u32 runtimes_add_thread_name(const struct runtimes *runtimes, struct profile *profile,
			     const struct raw_stack *stack)
{
	const struct runtime *runtime = stack ? runtime_of_words(&stack->runtime) : NULL;
	u64 last = runtime && runtime->add_thread_name ? stack->words[stack->runtime.words - 1] : 0;

	return last && WORD_KIND(last) == WORD_THREAD_NAME
		       ? runtime->add_thread_name(profile, &runtimes->blobs, WORD_VALUE(last))
		       : 0;
}
