/*
 * By how much a process's resident memory has just changed. The rss_stat tracepoint fires for each
 * change of the kernel's counters, whatever the size of the page, but does not give the amount. So
 * each address space is remembered as it was last seen.
 *
 * A counter has a shared part and a local one, which is folded into the first now and then. The
 * local part belongs to a CPU since Linux 6.2. Before that it belongs to a thread, and changes
 * without the tracepoint.
 */
#pragma once

#include "bpf/tasks.h"

/* The kernel's counters are those of files, anonymous memory, swap entries and shared memory. */
#define RSS_MEMBERS 4
#define RSS_FILE 0
#define RSS_ANONYMOUS 1
#define RSS_SWAP 2

#define MAX_ADDRESS_SPACES 16384
#define MAX_CPUS 8192

/* Two CPUs that fold within this time may have seen each other's amounts. */
#define FOLD_RACE_NS 20000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct percpu_counter {
	__s64 count;
	__s32 *counters;
};

struct mm_rss_stat {
	struct {
		__s64 counter;
	} count[RSS_MEMBERS];
};

struct mm_struct___rss {
	atomic_t mm_users;
	struct percpu_counter rss_stat[RSS_MEMBERS];
};

struct mm_struct___rss_6_1 {
	struct mm_rss_stat rss_stat;
};

struct bpf_array {
	void *pptrs[0];
};

#pragma clang attribute pop

/* What a session had not seen of an address space's totals when it began to follow it. */
struct space_account {
	__u32 session;
	__u32 was_at_start; /* it is in the session's `rss_at_start` */
	__u64 grown, freed;
};

/* An address space as one CPU has seen it. All amounts are in pages. */
struct address_space {
	__u64 grown, freed;
	__u64 local_address[RSS_MEMBERS];
	__s32 local[RSS_MEMBERS];
	__u32 counted_elsewhere;
	__u32 has_dropped_file_page; /* in its last change */
	/* Only CPU 0's copy of the rest is used. */
	__s64 shared[RSS_MEMBERS];
	__u64 folded_ns, folded_by;
	struct space_account accounts[MAX_MEMORY_SESSIONS];
};

/* By the address of the mm_struct. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_ADDRESS_SPACES);
	__type(key, __u64);
	__type(value, struct address_space);
} address_spaces SEC(".maps");

/* Always zero. A CPU's copy lies as far from the map's per-CPU pointer as its counters from theirs.
 */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct address_space);
} empty_space SEC(".maps");

INLINE bool has_per_cpu_rss(void)
{
	return bpf_core_field_exists(((struct mm_struct___rss *)0)->rss_stat);
}

INLINE struct percpu_counter *per_cpu_rss(__u64 mm, __u32 member)
{
	return (void *)mm + bpf_core_field_offset(struct mm_struct___rss, rss_stat) +
	       member * bpf_core_type_size(struct percpu_counter);
}

INLINE __s64 read_shared_part(__u64 mm, __u32 member)
{
	__s64 pages = 0;

	if (has_per_cpu_rss())
		return BPF_CORE_READ(per_cpu_rss(mm, member), count);
	bpf_probe_read_kernel(&pages, sizeof(pages),
			      (void *)mm +
				      bpf_core_field_offset(struct mm_struct___rss_6_1, rss_stat) +
				      member * sizeof(pages));
	return pages;
}

INLINE __s32 read_local_part(const struct address_space *space, __u32 member)
{
	__s32 pages = 0;

	bpf_probe_read_kernel(&pages, sizeof(pages), (void *)space->local_address[member]);
	return pages;
}

INLINE struct address_space *space_on(__u64 mm, __u32 cpu)
{
	return bpf_map_lookup_percpu_elem(&address_spaces, &mm, cpu);
}

INLINE bool is_torn_down(__u64 mm)
{
	return !BPF_CORE_READ((struct mm_struct___rss *)mm, mm_users.counter);
}

static long read_space_loop(__u32 cpu, __u64 *mm)
{
	struct address_space *space = space_on(*mm, cpu);
	__u32 zero = 0;
	__u64 offset = (__u64)bpf_map_lookup_percpu_elem(&empty_space, &zero, cpu), base = 0;

	if (!space || !offset)
		return 1;
	/* The verifier allows no arithmetic on a map, but takes a pointer's copy for a number. */
	void *pointers[2] = { &empty_space, (void *)offset };
	__u64 numbers[2];

	bpf_probe_read_kernel(numbers, sizeof(numbers), pointers);
	bpf_probe_read_kernel(&base, sizeof(base),
			      (void *)numbers[0] + bpf_core_field_offset(struct bpf_array, pptrs));
	for (__u32 member = 0; member < RSS_MEMBERS; member++) {
		if (!cpu)
			space->shared[member] = read_shared_part(*mm, member);
		if (!has_per_cpu_rss())
			continue;
		space->local_address[member] =
			(__u64)BPF_CORE_READ(per_cpu_rss(*mm, member), counters) + numbers[1] -
			base;
		space->local[member] = read_local_part(space, member);
	}
	return 0;
}

/* Remembers an address space as it is now, unless it is known. False if there is no room. */
GLOBAL int remember_space(__u64 mm)
{
	__u32 zero = 0;
	struct address_space *empty = bpf_map_lookup_elem(&empty_space, &zero);
	long error =
		empty ? bpf_map_update_elem(&address_spaces, &mm, empty, BPF_NOEXIST) : -ENOENT;

	if (!error)
		bpf_loop(MAX_CPUS, read_space_loop, &mm, 0);
	return !error || error == -EEXIST;
}

/* Takes what the shared part has changed by since any CPU last took it. */
INLINE __s64 take_shared_change(struct address_space *first, __u64 mm, __u32 member)
{
	__s64 seen = *(volatile __s64 *)&first->shared[member];
	__s64 now = read_shared_part(mm, member);

	return __sync_val_compare_and_swap(&first->shared[member], seen, now) == seen ? now - seen
										      : 0;
}

/* A local part of zero may have been folded, and must have been if the change was large. */
GLOBAL int change_by_fold(struct address_space *space, __u64 mm, __u32 member, __s32 before)
{
	struct address_space *first = space_on(mm, 0);

	OPAQUE(member);
	if (!space || !first || member >= RSS_MEMBERS)
		return 0;

	__s64 folded = take_shared_change(first, mm, member);
	__u64 now = bpf_ktime_get_ns(), cpu = bpf_get_smp_processor_id();

	if (folded) {
		first->folded_ns = now;
		first->folded_by = cpu;
		return (int)(folded - before);
	}
	if (first->folded_by == cpu || (__s64)(now - first->folded_ns) > FOLD_RACE_NS)
		return -before;
	/* Another CPU has taken this fold for its own, and so counted these pages a second time. */
	space->counted_elsewhere += before > 0 ? before : 0;
	return 0;
}

/* The change that the tracepoint has fired for, since Linux 6.2. */
INLINE __s64 change_on_cpu(struct address_space *space, __u64 mm, __u32 member)
{
	__s32 before = space->local[member], now = read_local_part(space, member);
	__s64 pages = now ? now - before : change_by_fold(space, mm, member, before);

	space->local[member] = now;
	if (pages > 0 && space->counted_elsewhere) {
		__u32 repaid = pages < space->counted_elsewhere ? pages : space->counted_elsewhere;

		space->counted_elsewhere -= repaid;
		pages -= repaid;
	}
	return pages;
}
