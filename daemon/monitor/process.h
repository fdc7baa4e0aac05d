/* What /proc and BPF know of a process, and of those that it was forked from. */
#pragma once

#include "daemon/monitor/kernel.h"

/* Its times are on the clock of now_ns(). */
struct process {
	u32 pid, parent;
	u32 own_pid;	 /* in its own PID namespace */
	u32 tid;	 /* of a thread that lives, which the main thread need not */
	u32 user;	 /* who owns the files that it makes */
	u64 start_ns;	 /* to a clock tick; earlier by the time that the machine has slept since */
	u64 code, stack; /* where exec has put them; a fork has the same */
	bool is_fork;	 /* it has not called exec */
};

/* False if there is no such process. */
bool process_read(u32 pid, struct process *process);

/* Whether a process is the one with its pid that began at this time, and not a later one. */
bool process_began_at(const struct process *process, u64 start_ns);

/* Whether two processes run copies of the same memory. */
bool process_has_image_of(const struct process *process, const struct process *other);

/* Who is root in the process's user namespace, or UINT32_MAX. */
u32 process_root_user(const struct process *process);

/* Lists, as far as they are known, the processes whose memory a fork has inherited. */
void process_list_ancestors(const struct kernel *kernel, const struct process *process,
			    struct ancestors *ancestors);
