#include "daemon/history/query.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "daemon/history/segment_fetch.h"
#include "daemon/history/slice.h"
#include "lib/base/io.h"

/* The latest samples may be waiting for their binaries to be read. */
#define SETTLE_POLL_NS (5 * NS_PER_MS)
#define SETTLE_NS NS_PER_SEC

/* With more than this unsent, the next segment is not read yet. Below it, both sides work at once.
 */
#define MAX_BACKLOG (2 * MIB)

#define MAX_WARNINGS 20

struct query {
	struct job job;
	struct history *history;
	struct snapshot_sink sink;
	sd_event_source *timer, *reader;
	u64 started_ns;
	bool is_waiting; /* for the client to read */

	/* The rest is the thread's, from the submission of a step until it writes to `stepped`. */
	int stepped;
	struct slice slice;
	struct segment_fetch fetch;
	struct buffer out;
	bool has_begun, is_done;
	struct plan plan;
	u64 sweep_interval_ns, damaged;
};

static void begin(struct query *query, const segment_list *segments)
{
	struct selection *selection = &query->slice.selection;
	int error = store_status(query->history->store).error;
	u64 from_ns = segments->count ? segments->items[0].from_ns : 0;
	u64 until_ns = !segments->count ? 0
		       : query->history->setup->config->history_rate
			       ? clock_ns(CLOCK_REALTIME)
			       : segments->items[segments->count - 1].until_ns;

	message_add(&query->out,
		    json_pack("{s:s, s:I, s:I, s:s?, s:I, s:b}", "reply", "history", "from_ns",
			      (json_int_t)from_ns, "until_ns", (json_int_t)until_ns, "paused",
			      error ? strerror(error) : NULL, "sweep_interval_ns",
			      (json_int_t)query->sweep_interval_ns, "titles",
			      query->history->setup->config->history_titles));
	selection->since_ns = MAX(selection->since_ns, from_ns);
	selection->until_ns = MIN(selection->until_ns, until_ns);
	if (selection->since_ns < selection->until_ns)
		query->plan = plan_new(segments, selection);
	query->has_begun = true;
}

static void report_damage(struct query *query, const struct segment *segment, const char *cause)
{
	char name[SEGMENT_NAME_SIZE];

	if (query->damaged++ >= MAX_WARNINGS)
		return;
	segment_name(&segment->id, name);
	message_add(&query->out,
		    json_pack("{s:s, s:s, s:I, s:I, s:o}", "reply", "damaged", "segment", name,
			      "from_ns", (json_int_t)segment->from_ns, "until_ns",
			      (json_int_t)segment->until_ns, "cause", message_text(cause)));
}

static void read_segment(struct query *query, const struct plan_step *step)
{
	const struct segment *segment = step->file;
	AUTO_CLOSE int fd = store_open(query->history->store, &segment->id);
	struct error error;

	if (fd < 0)
		report_damage(query, segment, strerror(-fd));
	else if (slice_add(&query->slice, step, fd, &query->out, &error) < 0)
		report_damage(query, segment, error.text);
}

static void finish(struct query *query)
{
	slice_finish(&query->slice, &query->out);
	message_add(&query->out, json_pack("{s:s, s:s, s:I, s:I}", "reply", "finished", "reason",
					   "duration", "samples", (json_int_t)query->slice.samples,
					   "damaged_segments", (json_int_t)query->damaged));
	query->is_done = true;
}

static void step(struct job *job)
{
	struct query *query = (struct query *)job;
	const segment_list *segments = store_segments(query->history->store);
	struct plan_step next = query->plan.last_number
					? plan_next(&query->plan, segments, &query->slice.selection)
					: (struct plan_step){};

	/* Any user can cause this work, so its thread gives up the daemon's high priority. */
	setpriority(PRIO_PROCESS, 0, 0);
	if (!query->has_begun)
		begin(query, segments);
	else if (next.file)
		read_segment(query, &next);
	else
		finish(query);
	eventfd_write(query->stepped, 1);
}

static void fetch_segment(struct job *job)
{
	struct query *query = (struct query *)job;

	segment_fetch_answer(&query->fetch, query->history, &query->out);
	query->is_done = true;
	eventfd_write(query->stepped, 1);
}

static void dispose(struct job *job)
{
	struct query *query = (struct query *)job;

	closep(&query->stepped);
	selection_release(&query->slice.selection);
	buffer_release(&query->out);
	free(query);
}

void query_resume(struct query *query)
{
	if (!query->is_waiting || query->sink.out->size > MAX_BACKLOG)
		return;
	query->is_waiting = false;
	thread_pool_submit(query->history->thread_pool, &query->job);
}

static int on_stepped(UNUSED sd_event_source *source, int fd, UNUSED u32 events, void *context)
{
	struct query *query = context;
	eventfd_t count;

	if (eventfd_read(fd, &count) < 0)
		return 0;
	buffer_add(query->sink.out, query->out.data, query->out.size);
	buffer_release(&query->out);
	if (query->is_done) {
		query->sink.finish(query->sink.context, STOP_DURATION);
		return 0;
	}
	query->sink.send(query->sink.context);
	query->is_waiting = true;
	query_resume(query);
	return 0;
}

static bool needs_sweeps(const struct query *query)
{
	const struct selection *selection = &query->slice.selection;

	return query->history->sweeper &&
	       (selection->waits || selection->usage || selection->only_incidents) &&
	       selection->until_ns + SEGMENT_SPAN_NS > clock_ns(CLOCK_REALTIME);
}

static bool has_settled(const struct query *query)
{
	struct session *session = query->history->session;

	if (!session || now_ns() > query->started_ns + SETTLE_NS)
		return true;

	if (needs_sweeps(query) && !sweeper_catch_up(query->history->sweeper, query->started_ns))
		return false;

	u64 taken = session_totals(session).taken;
	struct sample_counters counters = session_catch_up(session);

	return sample_counters_delivered(&counters) + sample_counters_lost(&counters) >= taken;
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct query *query = context;

	if (!has_settled(query)) {
		timer_set(query->timer, now_ns() + SETTLE_POLL_NS);
		return 0;
	}
	history_flush(query->history, needs_sweeps(query));
	query->sweep_interval_ns =
		query->history->sweeper ? sweeper_interval_ns(query->history->sweeper) : 0;
	thread_pool_submit(query->history->thread_pool, &query->job);
	return 0;
}

static int parse(struct query *query, const json_t *request, u32 viewer, struct error *error)
{
	if (strcmp(message_string(request, "request"), "segment") != 0)
		return selection_parse(&query->slice.selection, request, error);
	query->job.run = fetch_segment;
	return segment_fetch_parse(&query->fetch, request, viewer, error);
}

struct query *query_start(struct history *history, const json_t *request, u32 viewer,
			  const struct snapshot_sink *sink, struct error *error)
{
	struct query *query = xcalloc(1, sizeof(*query));
	u64 rate = history->setup->config->history_rate;

	query->job = (struct job){ .run = step, .dispose = dispose };
	query->history = history;
	query->sink = *sink;
	query->started_ns = now_ns();
	query->stepped = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (query->stepped < 0)
		error_format(error, "thprofd has too many open files; raise its LimitNOFILE=");
	if (query->stepped < 0 || parse(query, request, viewer, error) < 0) {
		dispose(&query->job);
		return NULL;
	}
	query->slice.selection.viewer = viewer;
	query->slice.period_ns = rate ? NS_PER_SEC / rate : 0;
	query->reader = reader_new(history->loop, query->stepped, on_stepped, query);
	query->timer = timer_new(history->loop, on_timer, query);
	timer_set(query->timer, 0);
	return query;
}

void query_free(struct query *query)
{
	if (!query)
		return;
	sd_event_source_disable_unref(query->timer);
	sd_event_source_disable_unref(query->reader);
	thread_pool_drop(query->history->thread_pool, &query->job);
}
