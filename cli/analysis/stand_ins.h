/*
 * The history sees a lock's holder at one moment, and what that thread does at others. Where a lock
 * keeps changing hands, the thread is then mostly back in the queue. What was seen of any thread in
 * the function that takes the lock, and past that queue, stands in for the holder.
 */
#pragma once

#include "cli/view/idle/timelines.h"

struct stand_ins;

/* The timelines must outlast it. */
struct stand_ins *stand_ins_new(const struct timelines *timelines);

/* Frees them, or NULL. */
void stand_ins_free(struct stand_ins *stand_ins);

/* A sample from around a time, chosen by weight, for the holder of a wait's lock; or POOL_NONE. */
u32 stand_ins_find(struct stand_ins *stand_ins, u32 wait, u64 time_ns);
