/* An XDP program that takes several sampling periods over each packet. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define DELAY_NS 20000000

static long slow_step(__u32 index, const __u64 *deadline)
{
	return index % 1024 == 0 && bpf_ktime_get_ns() >= *deadline;
}

SEC("xdp")
int slow_filter(void *packet __attribute__((unused)))
{
	__u64 deadline = bpf_ktime_get_ns() + DELAY_NS;

	bpf_loop(1 << 23, slow_step, &deadline, 0);
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
