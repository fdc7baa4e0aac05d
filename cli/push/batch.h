/*
 * Some seconds of samples, added up into rows by service, pool and stack. The same samples always
 * give the same rows in the same order, so a count of rows says what has been sent.
 */
#pragma once

#include "cli/push/upload.h"
#include "cli/view/view.h"

struct push_batch {
	struct profile *profile;
	VECTOR(struct profile_sample) rows; /* by service; a thread stands for a service's pool */
	u64 from_ns, until_ns;
};

/* Adds up the first `count` of the profile's samples, but for those before `since_ns`. */
struct push_batch batch_make(struct profile *profile, size_t count, u64 since_ns);

/* Frees the rows; the profile stays. */
void batch_release(struct push_batch *batch);

/* The service of a row. */
const char *batch_service(const struct push_batch *batch, size_t row);

/* How many rows from `first` on have its service. */
size_t batch_run(const struct push_batch *batch, size_t first);

/* The samples in `count` rows. */
u64 batch_samples(const struct push_batch *batch, size_t first, size_t count);

/* Makes `count` rows the content of `upload`, whose times are set. */
void batch_write(const struct push_batch *batch, size_t first, size_t count, struct upload *upload);
