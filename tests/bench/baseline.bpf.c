/* What thprof's sampler is measured against, on the same event. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "tests/bench/baseline.h"

struct baseline_state state;

struct {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, 16384);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 127 * sizeof(__u64));
} stacks SEC(".maps");

SEC("perf_event")
int empty(void *context __attribute__((unused)))
{
	return 0;
}

SEC("perf_event")
int stack_ids(void *context)
{
	struct bpf_pidns_info ids;

	if (bpf_get_ns_current_pid_tgid(state.device, state.inode, &ids, sizeof(ids)) ||
	    (state.pid && ids.tgid != state.pid))
		return 0;
	bpf_get_stackid(context, &stacks, 0);
	bpf_get_stackid(context, &stacks, BPF_F_USER_STACK);
	__sync_fetch_and_add(&state.samples, 1);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
