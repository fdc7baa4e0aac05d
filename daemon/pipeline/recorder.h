/* Gathers a session's samples in a profile, and encodes them as snapshots, in bounded memory. */
#pragma once

#include "daemon/pipeline/raw_sample.h"
#include "daemon/pipeline/sample_counters.h"
#include "daemon/pipeline/sweep/swept_threads.h"
#include "daemon/pipeline/symbols/symbolizer.h"
#include "lib/encoding/encoder.h"

struct recording_info {
	u64 start_ns; /* on the clock of now_ns(), like all times here */
	u64 period_ns;
	enum grouping grouping;
	enum value_type value_type;
	bool holders; /* the first release's client would list those as threads of the target */
	const char *host, *target;
	u32 viewer; /* the OWNER() of the ordinary user whom it is for, or 0 */
	struct thread_details details;
};

struct recorder;

/* An empty recording. */
struct recorder *recorder_new(const struct recording_info *info,
			      const struct kallsyms_handles *kallsyms,
			      const struct modules *modules);

/* Frees a recorder, or NULL. */
void recorder_free(struct recorder *recorder);

/* Has it keep what sweeps find from this time on. The result is the recorder's. */
struct swept_threads *recorder_take_sweeps(struct recorder *recorder, u64 start_ns);

/* Undoes that, and marks the segment as lacking them. */
void recorder_drop_sweeps(struct recorder *recorder);

/* Whether the next snapshot will have an incident that has ended. */
bool recorder_has_incidents(const struct recorder *recorder);

/* Adds a sample whose modules are ready. */
void recorder_add(struct recorder *recorder, const struct raw_sample *sample);

/* Adds a sample if it has met its stacks before, which spares the look at its modules. */
bool recorder_add_known(struct recorder *recorder, const struct raw_sample *sample);

/* Counts lost samples: of one thread, or of unknown ones if `task` is NULL. In a wall
 * recording they stand for `wall_ns` in each state, and in one of memory for those bytes. */
void recorder_lose(struct recorder *recorder, const struct task_id *task, u64 time_ns,
		   enum loss loss, u64 count, const u64 wall_ns[THREAD_STATES]);

/* The weight of all wall samples in a state that have been added or lost. */
u64 recorder_wall_ns(const struct recorder *recorder, enum thread_state state);

/* Adds what a thread has used until a time; without a thread, what unknown ones have. */
void recorder_add_usage(struct recorder *recorder, const struct task_id *task, u64 time_ns,
			struct profile_usage usage);

/* Gives a thread its latest title, even if it is neither sampled nor uses anything any more. */
void recorder_update_title(struct recorder *recorder, const struct task_id *task, u64 time_ns);

/* Notes that the usage of all threads has been added up to this time. */
void recorder_add_usage_time(struct recorder *recorder, u64 time_ns);

/* Adds a thread's calls of a function in a binary; without a thread, only that it is counted. */
void recorder_add_calls(struct recorder *recorder, const struct task_id *task, const char *path,
			const struct binary *binary, const char *function, u64 count);

/* Adds to one of the COUNTER_ names. */
void recorder_count(struct recorder *recorder, const char *counter, u64 amount);

/* Notes that a count is that of several functions: see COUNTER_CALLS_SHARED. */
void recorder_mark_calls_shared(struct recorder *recorder, const char *description);

/* Moves the start of a recording that has no snapshot yet. */
void recorder_set_start(struct recorder *recorder, u64 start_ns);

/* Appends what has come since the last snapshot, for a recording that has lasted until `end_ns`. */
void recorder_snapshot(struct recorder *recorder, u64 end_ns, bool last, struct buffer *out);

/* Starts a segment now, whose times are those of now_ns() plus this; after a snapshot. */
void recorder_renew(struct recorder *recorder, u64 to_epoch_ns);

/* What became of all its samples so far. */
struct sample_counters recorder_counters(const struct recorder *recorder);
