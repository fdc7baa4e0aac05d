/*
 * Sends made-up samples the way the sampling program sends real ones. It runs on a daemon's ring
 * and variables, and has all of that daemon's source so that the variables lie in the same places.
 */
#include "bpf/thprof.bpf.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/tools/bpf/flood.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct batch);
} batches SEC(".maps");

GLOBAL int publish_made(struct stack_event *stack, const struct made_stack *made, bool is_kernel)
{
	if (!stack || !made)
		return false;
	begin_stack(stack, is_kernel);
	for (__u32 i = 0; i < MADE_FRAMES && i < made->count; i++)
		push_frame(stack, made->frames[i]);
	stack->end = WALK_WHOLE;
	return publish_stack(stack);
}

INLINE bool send_made(struct unwinder *unwinder, const struct made_sample *made)
{
	struct sample_event *sample = &unwinder->event.sample;

	if (made->kernel.count && !publish_made(&unwinder->stack, &made->kernel, true))
		return false;
	sample->kernel_stack = made->kernel.count ? unwinder->stack.key : 0;
	if (!publish_made(&unwinder->stack, &made->user, false))
		return false;
	sample->user_stack = unwinder->stack.key;
	return send_sample(sample);
}

static long send_made_loop(__u32 index, struct batch **batch)
{
	const struct made_sample *made = &(*batch)->samples[index % BATCH_SAMPLES];
	struct unwinder *unwinder = unwinder_scratch(LANE_INSPECT);

	if (!unwinder)
		return 1;

	struct sample_event *sample = &unwinder->event.sample;

	sample->type = EVENT_SAMPLE;
	sample->session = (*batch)->session;
	sample->time_ns = bpf_ktime_get_ns();
	sample->task = made->task;
	count_sample(sample, send_made(unwinder, made));
	return 0;
}

SEC("raw_tp")
int send_batch(void *context __attribute__((unused)))
{
	__u32 only = 0;
	struct batch *batch = bpf_map_lookup_elem(&batches, &only);

	if (batch)
		bpf_loop(batch->count, send_made_loop, &batch, 0);
	return 0;
}
