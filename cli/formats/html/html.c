/* One page that a browser opens with nothing else: page/, joined at build time, and the profile. */
#include <errno.h>
#include <string.h>

#include "cli/formats/formats.h"
#include "cli/formats/html/contents.h"
#include "cli/formats/html/packed.h"
#include "cli/formats/html/waits.h"
#include "lib/base/log.h"

/* A browser's tab needs some 50 bytes for a sample, and can only scroll so far. */
#define MAX_SAMPLES 20000000U
#define MAX_THREADS 500000U

/* So that a week of the history opens in a second or two. */
#define THINNED_SAMPLES 1200000U

#define PROFILE_PLACE "<!-- profile -->"

static const u8 page[] = {
#include <html_page.inc>
	0
};

/* A backstop: what does not fit has been added up, if that was at all possible. */
static int check_size(const struct view *view)
{
	size_t threads = 0;

	for (u32 id = 1; id < view->profile->threads.count; id++) {
		const struct view_thread *thread = &view->threads[id];
		bool is_earlier_name = thread->latest && thread->latest != id;

		threads += thread->selected && !is_earlier_name;
	}
	if (view->profile->samples.count > MAX_SAMPLES)
		return log_error(
			-EFBIG,
			"%zu samples are more than the %u that a page can hold; select fewer with --pid, --thread or --focus",
			view->profile->samples.count, MAX_SAMPLES);
	if (threads > MAX_THREADS)
		return log_error(
			-EFBIG,
			"%zu threads are more than the %u that a page can hold; select fewer with --pid or --thread",
			threads, MAX_THREADS);
	return 0;
}

static FILE *begin_part(FILE *out, const char *id)
{
	fprintf(out, "<script type=\"application/octet-stream\" id=\"%s\">", id);
	return packed_open(out);
}

static void end_part(FILE *out, FILE *part)
{
	fclose(part);
	fputs("</script>\n", out);
}

static void put_profile(FILE *out, const struct export_job *job)
{
	const struct view *view = job->view;
	id_list culprit_stacks = waits_list_stacks(job->waits);
	struct contents contents = {
		.view = view,
		.diff = job->diff,
		.waits = job->waits,
		.incidents = job->incidents,
		.lanes = lanes_make(view),
		.paths = paths_make(view, &culprit_stacks),
		.counts = POOL_OF(double),
		.wakers = POOL_OF(u32),
		.titles = POOL_OF(u32),
	};
	FILE *part = begin_part(out, "profile-columns");

	contents_put_columns(part, &contents);
	waits_put_columns(part, &contents);
	end_part(out, part);
	part = begin_part(out, "profile-tables");
	contents_put_tables(part, &contents);
	end_part(out, part);

	free(culprit_stacks.items);
	lanes_release(&contents.lanes);
	paths_release(&contents.paths);
	pool_release(&contents.counts);
	pool_release(&contents.wakers);
	pool_release(&contents.titles);
}

static void write_html(struct export_job *job)
{
	const char *text = (const char *)page, *place = strstr(text, PROFILE_PLACE);

	fwrite(text, 1, place - text, job->out);
	put_profile(job->out, job);
	fputs(place + strlen(PROFILE_PLACE), job->out);
}

const struct format format_html = {
	.name = "html",
	.flags = FORMAT_KEEP_TIMES | FORMAT_EXPLAINS,
	.max_samples = MAX_SAMPLES,
	.max_threads = MAX_THREADS,
	.thinned_samples = THINNED_SAMPLES,
	.check = check_size,
	.write = write_html,
};
