/* The figures of one span: a row for each thread, or for each group of threads. */
#pragma once

#include "cli/top/roster.h"
#include "cli/top/timeline.h"
#include "cli/view/graph.h"
#include "lib/profile/quality.h"

#define TREND_STEPS 60

struct sheet_settings {
	enum grouping grouping;
	bool user_only;
};

/* A figure that is not known is NaN. A load is time over the span's length: 1 is one CPU. */
struct row {
	u64 key; /* the same in every sheet of this grouping */
	const struct view_group *group;
	const char *name, *process; /* raw */
	u32 pid, tid;		    /* 0 where its threads differ */
	u32 threads;
	bool gone; /* all its threads are */
	bool idle;
	double cpu_ns, cpu, runqueue, switches; /* a time, two loads, and a rate per second */
	double blocked;				/* the share of its sampled time */
	const char *reason;			/* what it was mostly blocked on, or NULL */
	char *hottest;				/* raw, or NULL */
	enum function_kind hottest_kind;
	double hottest_share;
	float trend[TREND_STEPS]; /* its sampled load, the oldest first */
	double trend_sum;
};

struct sheet {
	struct time_range span;
	u64 trend_ns; /* a minute, or the span if that is much longer */
	struct view_options view_options;
	struct view *view;
	struct graph *graph;
	struct profile_quality quality;
	struct roster roster; /* with the row of each member */
	struct row *rows;     /* one for each of the view's groups */
	size_t row_count;
	struct row total;
	u32 active_threads;
	bool has_processes; /* more than one */
};

/* Measures a span. The sheet needs the timeline no more. Logs why if it gives NULL. */
struct sheet *sheet_new(struct timeline *timeline, struct time_range span,
			struct sheet_settings settings);

/* Frees a sheet, or NULL. */
void sheet_free(struct sheet *sheet);
DEFINE_CLEANUP(struct sheet, sheet_free)

/* The row with this key, or NULL. */
const struct row *sheet_find(const struct sheet *sheet, u64 key);

/* A key for a name below another key. */
u64 key_extend(u64 key, const char *name);
