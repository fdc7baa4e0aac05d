/* Which module's debug symbols would help most, and how to get them. */
#pragma once

#include "lib/profile/quality.h"

/* All zero is empty. */
struct missing_symbols {
	struct string_pool paths;
	VECTOR(struct unnamed_samples) samples; /* by path */
	const char *worst;			/* the path with the most, or NULL */
	double worst_samples, worst_in_named_library;
	bool worst_has_id; /* without a build id, no debug file can be matched to it later */
};

/* Frees what it holds. */
void missing_symbols_release(struct missing_symbols *missing);
#define AUTO_MISSING_SYMBOLS CLEANUP(missing_symbols_release)

/* Adds the samples of a profile, which may be a part of a recording. */
void missing_symbols_note(struct missing_symbols *missing, const struct profile *profile);

/* A sentence, to be freed, or NULL if no module is worth the trouble. */
char *missing_symbols_advice(const struct missing_symbols *missing, double all_samples);
