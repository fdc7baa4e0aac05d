#include "cli/top/plain.h"

#include <errno.h>
#include <string.h>

#include "cli/print/table.h"
#include "cli/sources/history/when.h"
#include "cli/top/caption.h"
#include "lib/base/io.h"

/* A span is printed once a later snapshot has brought the samples that waited for a binary. */
#define SETTLE_NS (400 * NS_PER_MS)

#define MOST_EMPTY_SPANS 120

static const struct column columns[] = {
	{ .heading = "TID", .type = COLUMN_COUNT },
	{ .heading = "THREADS", .type = COLUMN_COUNT },
	{ .heading = "NAME" },
	{ .heading = "PID", .type = COLUMN_COUNT, .drop_order = 5 },
	{ .heading = "PROCESS", .type = COLUMN_TITLE, .drop_order = 1 },
	{ .heading = "GROWN", .type = COLUMN_BYTES },
	{ .heading = "CPU%", .type = COLUMN_SHARE },
	{ .heading = "RUNQ%", .type = COLUMN_SHARE },
	{ .heading = "SWITCH/S", .type = COLUMN_COUNT, .drop_order = 4 },
	{ .heading = "SAMPLES", .type = COLUMN_COUNT, .drop_order = 3 },
	{ .heading = "BLOCKED", .type = COLUMN_SHARE },
	{ .heading = "ON", .drop_order = 2 },
	{ .heading = "HOTTEST FUNCTION" },
};

static void put_row(struct table *table, const struct row *row, enum grouping grouping)
{
	AUTO_FREE char *hottest =
		row->hottest ? xasprintf("%3.0f%% %s", 100 * row->hottest_share, row->hottest)
			     : NULL;

	table_number(table, row->tid ? row->tid : NO_NUMBER);
	table_number(table, grouping == GROUP_THREAD ? NO_NUMBER : row->threads);
	table_text(table, grouping == GROUP_PROCESS ? NULL : row->name);
	table_number(table, row->pid ? row->pid : NO_NUMBER);
	table_text(table, row->process[0] ? row->process : NULL);
	table_number(table, row->grown);
	table_number(table, row->cpu);
	table_number(table, row->runqueue);
	table_number(table, round(row->switches));
	table_number(table, row->group->total.count);
	table_number(table, row->blocked);
	table_text(table, row->reason);
	table_text(table, hottest);
}

static int print_span(const struct top_options *options, struct timeline *timeline,
		      struct time_range span)
{
	CLEANUP(table_model_freep)
	struct table_model *model = table_model_new(timeline, span, options->model);
	struct table table = TABLE_OF(columns, false);
	row_list rows = {};

	if (!model)
		return -1;

	AUTO_FREE char *totals = caption_totals(model);

	order_rows(&options->order, model, &rows);
	print_title("%s  %s", caption_time(span.until_ns, true).text, totals);
	for (size_t i = 0; i < MIN(rows.count, options->rows); i++)
		put_row(&table, rows.items[i], options->model.grouping);
	table_finish(&table);
	if (rows.count > options->rows)
		print_line("and %zu more", rows.count - options->rows);
	free(rows.items);
	putchar('\n');
	if (fflush(stdout) == 0 && !ferror(stdout))
		return 0;
	return errno == EPIPE
		       ? -1
		       : log_error(-1, "cannot write to standard output: %s", strerror(errno));
}

/* When the first thing after a time happened, or UINT64_MAX. */
static u64 next_event(const struct profile *profile, u64 after_ns)
{
	u64 next_ns = UINT64_MAX;

	for (size_t i = 0; i < profile->samples.count; i++)
		if (profile->samples.items[i].time_ns > after_ns)
			next_ns = MIN(next_ns, profile->samples.items[i].time_ns);
	return next_ns;
}

/*
 * Only a thread scan tells an idle span from one that was not recorded, as between two boots. Of
 * the history, empty spans are shown, since a stall is one, and a long row of them is one line.
 */
static u64 skip_gap(const struct top_options *options, struct timeline *timeline, u64 since_ns)
{
	u64 length_ns = options->span_ns;

	if (timeline->profile->usage_times.count || !length_ns)
		return since_ns;

	u64 next_ns = next_event(
		timeline_around(timeline, (struct time_range){ since_ns, since_ns }), since_ns);

	if (next_ns == UINT64_MAX)
		next_ns = next_event(timeline->profile, since_ns);
	if (options->input && next_ns == UINT64_MAX && since_ns == timeline->profile->start_ns)
		return since_ns;
	if (options->input)
		return next_ns - since_ns > length_ns ? timeline_boundary(timeline, next_ns - 1)
						      : since_ns;
	next_ns = MIN(next_ns, timeline_end(timeline));
	if (next_ns <= since_ns || (next_ns - since_ns) / length_ns <= MOST_EMPTY_SPANS)
		return since_ns;
	next_ns = timeline_boundary(timeline, next_ns - 1);
	print_title("no samples from %s to %s", when_format(since_ns).text,
		    when_format(next_ns).text);
	putchar('\n');
	return next_ns;
}

/* Prints from *since_ns on, which it moves along, and with `is_over` also the last short span. */
static int print_spans(const struct top_options *options, struct timeline *timeline, u64 *since_ns,
		       bool is_over)
{
	if (!timeline->profile)
		return 0;
	*since_ns = MAX(*since_ns, timeline->profile->start_ns);
	for (;;) {
		if (top_replays(options))
			*since_ns = skip_gap(options, timeline, *since_ns);

		u64 until_ns = timeline_ahead(timeline, *since_ns, options->span_ns);

		/* What would be left is too short for figures of its own. */
		if (is_over && (!until_ns || until_ns + SETTLE_NS > timeline_end(timeline)))
			until_ns = timeline_end(timeline);
		if (until_ns <= *since_ns ||
		    (!is_over && until_ns + SETTLE_NS > timeline->profile->end_ns))
			return 0;
		if (print_span(options, timeline, (struct time_range){ *since_ns, until_ns }) < 0)
			return -1;
		*since_ns = until_ns;
	}
}

int plain_replay(const struct top_options *options, struct timeline *timeline)
{
	return print_spans(options, timeline, &(u64){ 0 }, true);
}

int plain_follow(const struct top_options *options, struct feed *feed)
{
	struct pollfd sources[FEED_SOURCES] = {};
	u64 duration_ns = feed->options->duration_ns;
	u64 since_ns = 0, end_ns = duration_ns ? now_ns() + duration_ns : UINT64_MAX;

	for (;;) {
		feed_work(feed, sources);
		if (print_spans(options, &feed->live.timeline, &since_ns,
				feed->state == FEED_ENDED) < 0)
			return -1;
		if (feed->state == FEED_ENDED)
			return 0;
		if (feed->child.interrupts >= FEED_INTERRUPTS_TO_GIVE_UP)
			return log_error(-1, "gave up waiting for the last samples");
		feed_sources(feed, sources);
		feed->connection.is_in_mid_recording = !feed->stop_sent && now_ns() < end_ns;
		if (connection_poll(&feed->connection, sources, FEED_SOURCES) < 0)
			return -1;
	}
}
