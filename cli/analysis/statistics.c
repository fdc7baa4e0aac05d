#include "cli/analysis/statistics.h"

#include <math.h>

/* Of a normal distribution: its standard deviation over its median absolute deviation. */
#define MAD_TO_DEVIATION 1.4826

static double log_choose(double n, double k)
{
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

double log_chance_of_excess(double hits, double size, double other_hits, double other_size)
{
	double misses = MAX(size - hits, 0), other_misses = MAX(other_size - other_hits, 0);
	/* The tail's second term over its first. Later ratios are lower, so a series bounds it. */
	double ratio = misses * other_hits / ((hits + 1) * (other_misses + 1));

	if (ratio >= 1)
		return 0;

	double first = log_choose(hits + misses, hits) +
		       log_choose(other_hits + other_misses, other_hits) -
		       log_choose(hits + misses + other_hits + other_misses, hits + other_hits);

	return MIN(first - log1p(-ratio), 0);
}

static int compare_values(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* The value with `rank` others below it, of which `below` are listed and less than the usual one.
 */
static double at_rank(const struct sparse_values *values, size_t below, size_t rank)
{
	if (rank < below)
		return values->listed[rank];
	return rank < below + values->usual_count ? values->usual
						  : values->listed[rank - values->usual_count];
}

double median(struct sparse_values *values)
{
	size_t count = values->listed_count + values->usual_count, below = 0;

	qsort(values->listed, values->listed_count, sizeof(double), compare_values);
	while (below < values->listed_count && values->listed[below] < values->usual)
		below++;
	return (at_rank(values, below, (count - 1) / 2) + at_rank(values, below, count / 2)) / 2;
}

double robust_deviation(struct sparse_values *values, double center)
{
	for (size_t i = 0; i < values->listed_count; i++)
		values->listed[i] = fabs(values->listed[i] - center);
	values->usual = fabs(values->usual - center);
	return MAD_TO_DEVIATION * median(values);
}
