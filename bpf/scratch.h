/* Working memory that is too large for BPF's 512 bytes of stack. */
#pragma once

#include "bpf/state.h"

/*
 * Defines `value_type *name(__u32 lane)`, which may return NULL. The lane 0 is for programs
 * that run with interrupts off, and has a value for each CPU. The programs for memory
 * use it too, but have a map of their own. An iterator that sleeps can be
 * preempted and moved to another CPU, so it has a lane to itself.
 */
#define DEFINE_SCRATCH(name, value_type)                                                           \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                           \
		__uint(max_entries, 1);                                                            \
		__type(key, __u32);                                                                \
		__type(value, value_type);                                                         \
	} name##_map SEC(".maps");                                                                 \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(max_entries, SCRATCH_LANES);                                                \
		__type(key, __u32);                                                                \
		__type(value, value_type);                                                         \
	} name##_lanes SEC(".maps");                                                               \
                                                                                                   \
	INLINE value_type *name(__u32 lane)                                                        \
	{                                                                                          \
		return lane ? bpf_map_lookup_elem(&name##_lanes, &lane)                            \
			    : bpf_map_lookup_elem(&name##_map, &lane);                             \
	}

/* Defines a map with one value for each CPU, and `value_type *name(void)`, which may return NULL.
 */
#define DEFINE_PER_CPU(name, map, value_type)                                                      \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                           \
		__uint(max_entries, 1);                                                            \
		__type(key, __u32);                                                                \
		__type(value, value_type);                                                         \
	} map SEC(".maps");                                                                        \
                                                                                                   \
	INLINE value_type *name(void)                                                              \
	{                                                                                          \
		__u32 zero = 0;                                                                    \
                                                                                                   \
		return bpf_map_lookup_elem(&(map), &zero);                                         \
	}
