#include "lib/profile/references.h"

/* For each set whether a sample has it, to be freed. The others may hold ids that are gone. */
static bool *find_used_sets(const struct profile *profile)
{
	bool *used = xcalloc(profile->attribute_sets.count, sizeof(bool));

	for (size_t i = 0; i < profile->samples.count; i++)
		used[profile->samples.items[i].attributes] = true;
	return used;
}

void attributes_mark(const struct profile *profile, enum attribute_type type, u32 *marks)
{
	AUTO_FREE bool *used = find_used_sets(profile);

	for (u32 id = 1; id < profile->attribute_sets.count; id++) {
		const u32 *values = profile_attributes(profile, id)->values;

		for (int i = 0; used[id] && i < ATTRIBUTES; i++)
			if (attribute_table[i].type == type && values[i])
				marks[values[i]] = 1;
	}
}

static void replace(struct profile *profile, enum attribute_type type, const u32 *new_ids,
		    bool zero_keeps)
{
	u32 count = profile->attribute_sets.count;
	AUTO_FREE bool *used = find_used_sets(profile);
	AUTO_FREE u32 *new_sets = xcalloc(count, sizeof(u32));

	for (u32 id = 1; id < count; id++) {
		struct attribute_set set = *profile_attributes(profile, id);

		if (!used[id])
			continue;
		for (int i = 0; i < ATTRIBUTES; i++)
			if (attribute_table[i].type == type && set.values[i] &&
			    (new_ids[set.values[i]] || !zero_keeps))
				set.values[i] = new_ids[set.values[i]];
		new_sets[id] = profile_add_attributes(profile, &set);
	}
	for (size_t i = 0; i < profile->samples.count; i++)
		profile->samples.items[i].attributes =
			new_sets[profile->samples.items[i].attributes];
}

void attributes_replace(struct profile *profile, enum attribute_type type, const u32 *new_ids)
{
	replace(profile, type, new_ids, true);
}

void samples_mark_stacks(const struct profile *profile, u32 *marks)
{
	for (size_t i = 0; i < profile->samples.count; i++)
		marks[profile->samples.items[i].stack] = 1;
	attributes_mark(profile, ATTRIBUTE_STACK, marks);
}

void samples_replace_stacks(struct profile *profile, const u32 *new_ids)
{
	for (size_t i = 0; i < profile->samples.count; i++)
		profile->samples.items[i].stack = new_ids[profile->samples.items[i].stack];
	replace(profile, ATTRIBUTE_STACK, new_ids, false);
}

u32 attributes_in_use(const struct profile *profile)
{
	AUTO_FREE bool *used = find_used_sets(profile);
	u32 bits = 0;

	for (u32 id = 1; id < profile->attribute_sets.count; id++)
		for (int i = 0; used[id] && i < ATTRIBUTES; i++)
			if (profile_attributes(profile, id)->values[i])
				bits |= ATTRIBUTE_BIT(i);
	return bits;
}
