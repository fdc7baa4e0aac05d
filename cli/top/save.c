#include "cli/top/save.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "cli/record/data_file.h"
#include "cli/top/caption.h"
#include "lib/encoding/encoder.h"

#define MAX_NAMESAKES 10000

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
	const struct member *member = roster_find(&saving->sheet->roster, thread);

	if (!member || member->row == POOL_NONE)
		return false;

	const struct row *row = &saving->sheet->rows[member->row];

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

	for (int number = 1; number <= MAX_NAMESAKES; number++) {
		free(*name);
		*name = number > 1 ? xasprintf("%s-%d.data", stem, number)
				   : xasprintf("%s.data", stem);

		int r = data_file_open_new(file, *name);

		if (r != -EEXIST)
			return r;
	}
	return log_error(-EEXIST, "cannot save: %d files are called %s*.data already",
			 MAX_NAMESAKES, stem);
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
	u64 samples = count_samples(profile);

	profile->grouping = saving->sheet->view->grouping;
	encoder_flush(encoder, true, &bytes);
	if (create(&file, saving, &name) < 0 ||
	    data_file_write(&file, bytes.data, bytes.size) < 0 || data_file_finish(&file) < 0)
		data_file_withdraw(&file);
	else
		log_info("saved %s: %llu samples in %s", name, samples,
			 caption_length(saving->range.until_ns - saving->range.since_ns).text);
}
