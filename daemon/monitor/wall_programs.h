/*
 * The BPF programs for wall time. They take the verifier longer than all others, so they are loaded
 * when the first wall recording asks, from a second copy of the object that shares the first's
 * maps.
 */
#pragma once

#include "daemon/monitor/kernel.h"

/* Chooses the programs to load: only those for wall time, or all but those. */
void wall_programs_select(struct thprof_bpf *object, bool selected);

/* Loads them unless that is done. Returns the link of the iterator, or a negative errno and why. */
int wall_programs_load(const struct kernel *kernel, struct error *error);

/* Attaches one of the WALL_HOOKS, once they are loaded; a descriptor or a negative errno. */
int open_wall_hook(const struct kernel *kernel, u32 number);
