#include "lib/profile/time_range.h"

#include <math.h>

u64 wait_start(const struct profile *profile, const struct profile_sample *sample)
{
	u32 length = sample_get(profile, sample, ATTR_LENGTH);

	return sample->time_ns -
	       MIN(length ? (length - 1ULL) * NS_PER_US : sample->ns, sample->time_ns);
}

bool sample_cut(struct profile *profile, struct profile_sample *sample, u64 after_ns, u64 until_ns)
{
	u64 start = wait_start(profile, sample), length = sample->time_ns - start;

	/* Lost time without a thread is a sum over many. */
	if (sample_state(profile, sample) == STATE_RUNNING || !sample->thread || !length)
		return sample->time_ns > after_ns && sample->time_ns <= until_ns;

	u64 begin = MAX(start, after_ns), end = MIN(sample->time_ns, until_ns);

	if (end <= begin || end - begin == length)
		return end > begin;

	struct attribute_set set = *profile_attributes(profile, sample->attributes);
	double share = (double)(end - begin) / (double)length;

	if (end < sample->time_ns)
		set.values[ATTR_WAKER] = set.values[ATTR_WAKER_STACK] = 0;
	sample->ns = set.values[ATTR_LENGTH] ? (u64)(share * (double)sample->ns) : end - begin;
	if (set.values[ATTR_LENGTH])
		set.values[ATTR_LENGTH] = 1 + (end - begin) / NS_PER_US;
	sample->attributes = profile_add_attributes(profile, &set);
	sample->count = round(sample->count * share);
	sample->time_ns = end;
	return true;
}
