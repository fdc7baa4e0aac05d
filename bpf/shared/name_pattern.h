/* Matches a process name against a compiled glob, in BPF and in the compiler's tests. */
#pragma once

#include "bpf/shared/events.h"

static inline int name_pattern_matches(const struct name_pattern *pattern, const char *name)
{
	__u32 states = 1;

	for (int i = 0; i < TASK_NAME_SIZE && name[i]; i++)
		states = (states << 1 & pattern->advances[(__u8)name[i]]) |
			 (states & pattern->stays);
	return (states & pattern->accepts) != 0;
}
