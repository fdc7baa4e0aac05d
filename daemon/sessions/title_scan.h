/* Has BPF read the titles of all recorded processes, since no sample brings those of idle ones. */
#pragma once

#include "daemon/base/thread_pool.h"

struct title_scan;

/* Its program is loaded at the first scan, through a channel that only the pool's thread uses. */
struct title_scan *title_scan_new(struct thread_pool *thread_pool, int load_channel);

/* Frees it, or NULL. */
void title_scan_free(struct title_scan *scan);

/* Whether a scan that began after this time has ended. If not, there will be one. */
bool title_scan_ensure(struct title_scan *scan, u64 since_ns);

/* Starts a scan if the last is long enough ago. */
void title_scan_repeat(struct title_scan *scan);
