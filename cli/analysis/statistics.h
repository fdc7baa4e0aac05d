/* The statistics behind "outliers". */
#pragma once

#include "lib/base/base.h"

/*
 * Fisher's exact test, one-sided: the natural logarithm of the chance that a sample of `size`
 * holds `hits` or more, if it and the others (`other_hits` of `other_size`) have the same rate.
 * The result is an upper bound, which is tight where the chance is small.
 */
double log_chance_of_excess(double hits, double size, double other_hits, double other_size);

/* At least one value. Many may be the same `usual` one, which then costs no time. */
struct sparse_values {
	double *listed;
	size_t listed_count;
	double usual;
	size_t usual_count;
};

/* Their median. It sorts the listed ones. */
double median(struct sparse_values *values);

/* The standard deviation as the median distance from `center` estimates it. Spoils `values`. */
double robust_deviation(struct sparse_values *values, double center);
