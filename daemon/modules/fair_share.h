/*
 * Shares the loader's threads out. Any call on another user's file may never return, so no user and
 * no file system is given all of them.
 */
#pragma once

#include "lib/base/base.h"

/* The group of the jobs for a user's processes on the files of a device. */
u64 fair_share_group(u32 user, u32 device);

/* The `admits` of a pool of LOADER_THREADS threads. */
bool fair_share_admits(u64 group, const u64 *running, int count);
