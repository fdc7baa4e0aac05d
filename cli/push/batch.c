#include "cli/push/batch.h"

#include <endian.h>
#include <string.h>

#include "cli/formats/formats.h"
#include "cli/push/labels.h"

/* In one batch. Names that are new each time, such as "job-a3f9", must not flood the server. */
#define MAX_SERVICES 1000
#define MAX_POOLS 1000
#define OTHER_SERVICE "other"
#define OTHER_POOL "[other]"

struct row {
	u32 series, stack;
	struct weight weight;
};

struct series {
	u32 service, pool; /* strings */
	u32 rank;	   /* of the service, by its first sample */
};

struct service {
	u32 name;
	u32 pools;
};

struct tables {
	struct profile *profile;
	struct pool services, series, rows;
};

/* The id in `tables->series` of a thread's service and pool. */
static u32 add_series(struct tables *tables, u32 id, bool is_kernel)
{
	struct profile *profile = tables->profile;
	const struct profile_thread *thread = profile_thread(profile, id);
	AUTO_FREE char *service = is_kernel ? xstrdup("kernel") : labels_service(profile, thread);
	AUTO_FREE char *pool = labels_pool(profile_string(profile, thread->name));
	struct series key = {
		.service = profile_add_string(profile, service),
		.pool = profile_add_string(profile, pool),
	};

	if (tables->services.count >= MAX_SERVICES &&
	    pool_find(&tables->services, &key.service) == POOL_NONE)
		key.service = profile_add_string(profile, OTHER_SERVICE);
	key.rank = pool_intern(&tables->services, &key.service);

	struct service *known = pool_at(&tables->services, key.rank);

	if (pool_find(&tables->series, &key) == POOL_NONE && known->pools++ >= MAX_POOLS)
		key.pool = profile_add_string(profile, OTHER_POOL);
	return pool_intern(&tables->series, &key);
}

static u32 rank_of(const struct tables *tables, u32 row)
{
	u32 series = ((const struct row *)pool_at(&tables->rows, row))->series;

	return ((const struct series *)pool_at(&tables->series, series))->rank;
}

static int compare_rows(const void *left, const void *right, void *tables)
{
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return COMPARE(rank_of(tables, a), rank_of(tables, b)) ?: COMPARE(a, b);
}

static void list_rows(struct push_batch *batch, struct tables *tables)
{
	AUTO_FREE u32 *order = xcalloc(tables->rows.count, sizeof(*order));

	for (u32 id = 0; id < tables->rows.count; id++)
		order[id] = id;
	qsort_r(order, tables->rows.count, sizeof(*order), compare_rows, tables);
	for (u32 i = 0; i < tables->rows.count; i++) {
		const struct row *row = pool_at(&tables->rows, order[i]);
		const struct series *series = pool_at(&tables->series, row->series);
		struct profile_thread thread = { .name = series->pool, .process = series->service };
		struct profile_sample sample = {
			.ns = number_round(row->weight.ns),
			.count = row->weight.count,
			.thread = profile_add_thread(batch->profile, &thread),
			.stack = row->stack,
		};

		VECTOR_PUSH(&batch->rows, sample);
	}
}

/* A flag for each thread, to be freed. */
static bool *find_kernel_threads(const struct profile *profile, size_t count)
{
	bool *found = xcalloc(profile->threads.count, sizeof(*found));

	for (size_t i = 0; i < count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (!found[sample->thread])
			found[sample->thread] = labels_is_kernel_thread(profile, sample->stack);
	}
	return found;
}

struct push_batch batch_make(struct profile *profile, size_t count, u64 since_ns)
{
	AUTO_FREE u32 *series_of = xcalloc(profile->threads.count, sizeof(u32)); /* each + 1 */
	AUTO_FREE bool *is_kernel = find_kernel_threads(profile, count);
	struct push_batch batch = { .profile = profile, .from_ns = INT64_MAX };
	struct tables tables = {
		.profile = profile,
		.services = POOL_KEYED(struct service, pools),
		.series = POOL_OF(struct series),
		.rows = POOL_KEYED(struct row, weight),
	};

	for (size_t i = 0; i < count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (sample->time_ns < since_ns)
			continue;
		if (!series_of[sample->thread])
			series_of[sample->thread] =
				add_series(&tables, sample->thread, is_kernel[sample->thread]) + 1;

		struct row key = { series_of[sample->thread] - 1, sample->stack, {} };

		weight_add(&((struct row *)pool_get(&tables.rows, &key))->weight,
			   sample_weight(sample));
		batch.from_ns = MIN(batch.from_ns, sample->time_ns);
		batch.until_ns = MAX(batch.until_ns, sample->time_ns);
	}
	list_rows(&batch, &tables);
	pool_release(&tables.services);
	pool_release(&tables.series);
	pool_release(&tables.rows);
	return batch;
}

void batch_release(struct push_batch *batch)
{
	free(batch->rows.items);
}

const char *batch_service(const struct push_batch *batch, size_t row)
{
	const struct profile *profile = batch->profile;

	return profile_string(profile,
			      profile_thread(profile, batch->rows.items[row].thread)->process);
}

size_t batch_run(const struct push_batch *batch, size_t first)
{
	size_t end = first;

	while (end < batch->rows.count && batch_service(batch, end) == batch_service(batch, first))
		end++;
	return end - first;
}

u64 batch_samples(const struct push_batch *batch, size_t first, size_t count)
{
	u64 samples = 0;

	for (size_t i = first; i < first + count; i++)
		samples += number_round(batch->rows.items[i].count);
	return samples;
}

void batch_write(const struct push_batch *batch, size_t first, size_t count, struct upload *upload)
{
	struct profile *whole = batch->profile;
	u32 no_frames = profile_add_stack(whole, 0, profile_add_marker(whole, MARKER_NO_FRAMES));
	struct profile part = *whole; /* which shares its names and stacks */
	struct view view = { .profile = &part, .timed = true, .no_frames = no_frames };
	struct export_job job = { .view = &view, .pools_only = true };
	AUTO_FREE char *bytes = NULL;
	size_t size;
	u32 plain_size;

	part.samples.items = count ? batch->rows.items + first : NULL;
	part.samples.count = count;
	part.start_ns = upload->from_ns;
	part.end_ns = upload->until_ns;
	job.out = allocated(open_memstream(&bytes, &size));
	format_pprof.write(&job);
	if (ferror(job.out) || fclose(job.out) != 0)
		allocated(NULL);
	upload->pprof.size = 0;
	buffer_add(&upload->pprof, bytes, size);
	/* gzip ends in the size of what it holds. */
	memcpy(&plain_size, bytes + size - sizeof(plain_size), sizeof(plain_size));
	upload->plain_size = le32toh(plain_size);
	upload->samples = batch_samples(batch, first, count);
	upload->period_ns = whole->period_ns;
}
