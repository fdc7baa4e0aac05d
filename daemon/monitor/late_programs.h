/*
 * The BPF programs that only some recordings need: for waits, titles, memory and counted calls.
 * They take the verifier longer than all others. So each set is loaded when the worker first asks,
 * from another copy of the object that shares the first's maps.
 */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/monitor/kernel.h"

/* Leaves them out of the first copy. */
void late_programs_leave_out(struct thprof_bpf *object);

/* Loads a set unless that is done. Returns the link of its iterator, or a negative errno and why.
 */
int late_programs_load(const struct kernel *kernel, u32 set, struct error *error);

/* Attaches one of a loaded set's hooks; a descriptor or a negative errno. */
int open_late_hook(const struct kernel *kernel, const struct hook_request *request);

/* The program for page faults, once it is loaded; or a negative errno. It stays the monitor's. */
int late_fault_program(const struct kernel *kernel);

/* The same for a probe, or for a link of several, which older kernels lack. It loads them. */
int late_call_program(const struct kernel *kernel, bool for_multiple, struct error *error);
