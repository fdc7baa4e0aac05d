/* The figures of one span: a row for each thread, or for each group of threads. */
#pragma once

#include "cli/top/thread_table.h"
#include "cli/top/timeline.h"
#include "cli/view/graph.h"
#include "lib/profile/quality.h"

#define TREND_STEPS 60

struct table_settings {
	enum grouping grouping;
	bool user_only;
};

/* A figure that is not known is NaN. A load is time over the span's length: 1 is one CPU. */
struct row {
	u64 key; /* the same in every table model of this grouping */
	const struct view_group *group;
	const char *name, *process; /* raw */
	u32 pid, tid;		    /* 0 where its threads differ */
	u32 threads;
	bool gone; /* all its threads are */
	bool idle;
	double cpu_ns, cpu, runqueue, switches; /* a time, two loads, and a rate per second */
	double grown;				/* bytes, in a memory recording */
	double blocked;				/* the share of its sampled time */
	const char *reason;			/* what it was mostly blocked on, or NULL */
	char *hottest;				/* raw, or NULL */
	enum function_kind hottest_kind;
	double hottest_share;
	float trend[TREND_STEPS]; /* its sampled load or bytes per ns, the oldest first */
	double trend_sum;
};

struct table_model {
	struct time_range span;
	u64 trend_ns; /* a minute, or the span if that is much longer */
	struct view_options view_options;
	struct view *view;
	struct graph *graph;
	struct profile_quality quality;
	struct thread_table thread_table; /* with the row of each entry */
	struct row *rows;		  /* one for each of the view's groups */
	size_t row_count;
	struct row total;
	u32 active_threads;
	bool has_processes; /* more than one */
};

/* Measures a span. The table model needs the timeline no more. Logs why if it gives NULL. */
struct table_model *table_model_new(struct timeline *timeline, struct time_range span,
				    struct table_settings settings);

/* Frees a table model, or NULL. */
void table_model_free(struct table_model *model);
DEFINE_CLEANUP(struct table_model, table_model_free)

/* The row with this key, or NULL. */
const struct row *table_model_find(const struct table_model *model, u64 key);

/* A key for a name below another key. */
u64 key_extend(u64 key, const char *name);
