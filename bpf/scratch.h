/* Working memory that is too large for BPF's 512 bytes of stack. */
#pragma once

#include "bpf/state.h"

/*
 * Defines `value_type *name(bool is_preemptible)`, which may return NULL. Programs that run with
 * interrupts off share one value for each CPU. The sleepable iterator can be preempted and moved to
 * another CPU, but only one runs at a time, so it has a single value of its own.
 */
#define DEFINE_SCRATCH(name, value_type)                                                           \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);                                           \
		__uint(max_entries, 1);                                                            \
		__type(key, __u32);                                                                \
		__type(value, value_type);                                                         \
	} name##_map SEC(".maps");                                                                 \
	static value_type name##_preemptible PRIVATE;                                              \
                                                                                                   \
	INLINE value_type *name(bool is_preemptible)                                               \
	{                                                                                          \
		__u32 zero = 0;                                                                    \
                                                                                                   \
		return is_preemptible ? &name##_preemptible                                        \
				      : bpf_map_lookup_elem(&name##_map, &zero);                   \
	}
