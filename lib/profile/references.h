/*
 * The threads and stacks that samples refer to, as their own or in an attribute. Code that drops or
 * renumbers threads or stacks goes through here, and so need not know the attributes.
 */
#pragma once

#include "lib/profile/profile.h"

/* Sets marks[id] to 1 for each id that some sample has in an attribute of this type. */
void attributes_mark(const struct profile *profile, enum attribute_type type, u32 *marks);

/* Replaces each such id by new_ids[id], unless that is 0. */
void attributes_replace(struct profile *profile, enum attribute_type type, const u32 *new_ids);

/* The same two for all the stacks of samples, their own too. Here a new id may be 0. */
void samples_mark_stacks(const struct profile *profile, u32 *marks);
void samples_replace_stacks(struct profile *profile, const u32 *new_ids);

/* The ATTRIBUTE_BIT() of each attribute that some sample has. */
u32 attributes_in_use(const struct profile *profile);
