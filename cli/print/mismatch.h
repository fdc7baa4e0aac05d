/* Puts a failed self-check into words. */
#pragma once

#include "lib/profile/self_check.h"

/* The size of the difference and its likely cause, safe to print and to be freed; or NULL. */
char *mismatch_describe(const struct self_check *check, const struct profile *profile);

/* If much of a memory profile's growth is gone again, that in words, to be freed; or NULL. */
char *freeing_describe(const struct growth_check *check);
