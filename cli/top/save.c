#include "cli/top/save.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "cli/record/data_file.h"
#include "cli/top/caption.h"
#include "lib/encoding/encoder.h"

#define MAX_NAME_ATTEMPTS 10000

/* A busy thread's last sample may be this old. */
#define NOTABLE_LACK_NS (250 * NS_PER_MS)

int save_check_folder(const char *folder)
{
	AUTO_FREE char *inside = xasprintf("%s/.", folder);

	if (access(inside, W_OK) == 0)
		return 0;
	return log_error(-errno, "cannot save recordings in %s: %s; -o takes a folder", folder,
			 strerror(errno));
}

static bool is_shown(const void *context, const struct profile_thread *thread)
{
	const struct saving *saving = context;
	const struct thread_entry *entry = thread_table_find(&saving->model->thread_table, thread);

	if (!entry || entry->row == POOL_NONE)
		return false;

	const struct row *row = &saving->model->rows[entry->row];

	return saving->row ? row == saving->row : order_shows(saving->order, row);
}

/* The daemon's counters have no times, so they are counted anew. */
static u64 count_samples(struct profile *profile)
{
	struct profile_quality quality = profile_quality(profile);
	u64 delivered = number_round(quality.delivered), lost = number_round(quality.lost);

	profile_count(profile, COUNTER_TAKEN, delivered + lost);
	profile_count(profile, COUNTER_DELIVERED, delivered);
	if (lost)
		profile_count(profile, COUNTER_LOST "top", lost);
	return delivered + lost;
}

static bool is_unfinished(const struct profile *profile, const struct profile_sample *sample)
{
	return sample_state(profile, sample) == STATE_BLOCKED &&
	       !sample_get(profile, sample, ATTR_WAKER) &&
	       !profile_stack_is_lost(profile, sample->stack);
}

/*
 * A wait that goes on is sampled only every few seconds, but its end would have been at once. So it
 * lasts to the end of the profile. Returns the most that a thread lacks all the same, because its
 * wait has no sample yet.
 */
static u64 extend_waits(struct profile *profile)
{
	CLEANUP(thread_table_release)
	struct thread_table thread_table = thread_table_make(profile, UINT64_MAX);
	AUTO_FREE struct profile_sample **lasts =
		xcalloc(thread_table.entries.count, sizeof(struct profile_sample *));
	u64 lacking_ns = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];
		struct profile_sample **last =
			sample->thread ? &lasts[thread_table.by_thread[sample->thread]] : NULL;

		if (last && (!*last || sample->time_ns >= (*last)->time_ns))
			*last = sample;
	}
	for (u32 id = 0; id < thread_table.entries.count; id++) {
		const struct thread_entry *entry = pool_at(&thread_table.entries, id);
		struct profile_sample *last = lasts[id];
		u64 seen_ns = last ? last->time_ns : profile->start_ns;
		u64 rest_ns = profile->end_ns - MIN(seen_ns, profile->end_ns);

		if (!entry->thread || entry->gone)
			continue;
		if (last && is_unfinished(profile, last)) {
			last->time_ns += rest_ns;
			last->ns += rest_ns;
			last->count += round((double)rest_ns / (double)MAX(profile->period_ns, 1));
		} else {
			lacking_ns = MAX(lacking_ns, rest_ns);
		}
	}
	return lacking_ns;
}

/* Sets *name, which the file refers to, and which is to be freed after it. */
static int create(struct data_file *file, const struct saving *saving, char **name)
{
	time_t seconds = (time_t)(saving->range.until_ns / NS_PER_SEC);
	char stamp[32] = "";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);

	AUTO_FREE char *stem =
		xasprintf("%s%sthprof-%s", saving->folder ?: "", saving->folder ? "/" : "", stamp);

	for (int number = 1; number <= MAX_NAME_ATTEMPTS; number++) {
		free(*name);
		*name = number > 1 ? xasprintf("%s-%d.data", stem, number)
				   : xasprintf("%s.data", stem);

		int r = data_file_open_new(file, *name, saving->model->view->profile->value_type);

		if (r != -EEXIST)
			return r;
	}
	return log_error(-EEXIST, "cannot save: %d files are called %s*.data already",
			 MAX_NAME_ATTEMPTS, stem);
}

void save_recording(struct timeline *timeline, const struct saving *saving)
{
	bool is_narrowed = saving->row || saving->order->filter[0] || saving->order->hide_idle;
	struct slicing slicing = { .range = saving->range,
				   .keeps = is_narrowed ? is_shown : NULL,
				   .context = saving };
	CLEANUP(profile_freep)
	struct profile *profile = profile_slice(timeline_around(timeline, saving->range), &slicing);
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);
	AUTO_BUFFER struct buffer bytes = {};
	AUTO_FREE char *name = NULL;
	CLEANUP(data_file_release) struct data_file file = DATA_FILE_INIT;
	u64 lacking_ns = profile_is_wall(profile) ? extend_waits(profile) : 0;
	u64 samples = count_samples(profile);
	AUTO_FREE char *caveat =
		lacking_ns > NOTABLE_LACK_NS
			? xasprintf("; new waits lack up to %s", caption_length(lacking_ns).text)
			: NULL;

	profile->grouping = saving->model->view->grouping;
	encoder_flush(encoder, true, &bytes);
	if (create(&file, saving, &name) < 0 ||
	    data_file_write(&file, bytes.data, bytes.size) < 0 || data_file_finish(&file) < 0)
		data_file_withdraw(&file);
	else
		log_info("saved %s: %llu samples in %s%s", name, samples,
			 caption_length(saving->range.until_ns - saving->range.since_ns).text,
			 caveat ?: "");
}
