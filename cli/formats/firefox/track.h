/* One track of a Firefox profile: the samples of a group, and a marker for each of its waits. */
#pragma once

#include "cli/formats/firefox/tables.h"

/* What a sample's weight is. */
enum weight_type {
	WEIGHT_SAMPLES,
	WEIGHT_MS,
	WEIGHT_BYTES,
};

/* What holds for all tracks. */
struct axis {
	enum weight_type weight_type;
	bool has_times;	 /* otherwise samples are laid end to end */
	bool has_cpu;	 /* a sample's value is a time */
	u64 interval_ns; /* between samples */
	u64 step_ns;	 /* a longer wall sample is divided */
};

struct axis axis_make(const struct view *view);

/* Writes the member "samples", for the samples with these numbers. */
void firefox_put_samples(FILE *out, const struct firefox_tables *tables, const struct axis *axis,
			 const id_list *samples);

/* Likewise "markers". */
void firefox_put_markers(FILE *out, struct firefox_tables *tables, const struct axis *axis,
			 const id_list *samples);

/* Writes the member "markerSchema". */
void firefox_put_marker_schema(FILE *out);

/* The format's times are milliseconds. */
static inline struct number in_ms(u64 ns)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%llu.%03llu", ns / NS_PER_MS,
		 ns % NS_PER_MS / NS_PER_US);
	return number;
}

static inline u64 since_start(const struct profile *profile, u64 time_ns)
{
	return time_ns - MIN(profile->start_ns, time_ns);
}
