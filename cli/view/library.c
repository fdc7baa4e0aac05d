#include "cli/view/library.h"

#include "cli/view/names.h"
#include "cli/view/waits.h"

u32 *stacks_without_library(const struct profile *profile)
{
	AUTO_FREE bool *is_library = xcalloc(profile->functions.count, sizeof(bool));
	u32 *own = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->functions.count; id++)
		is_library[id] = function_is_library(profile, id);
	for (u32 id = 1; id < profile->stacks.count; id++)
		own[id] = is_library[stack_function(profile, id)]
				  ? own[profile_stack(profile, id)->parent]
				  : id;
	return own;
}

u32 *stack_owners_in_program(const struct profile *profile)
{
	u32 *owners = stack_owners(profile);
	AUTO_FREE u32 *own = stacks_without_library(profile);

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 owner = own[id];

		if (!owner || stack_state(profile, id) == STATE_RUNNING)
			continue;
		/* An address in a stripped program says less than the function that it calls. */
		if (profile_function(profile, stack_function(profile, owner))->flags &
		    FUNCTION_UNNAMED)
			for (owner = id; profile_stack(profile, owner)->parent != own[id];)
				owner = profile_stack(profile, owner)->parent;
		owners[id] = owner;
	}
	return owners;
}
