#include "cli/view/numbering.h"

#include "lib/profile/references.h"

static void number_marked(u32 *marks, u32 count)
{
	for (u32 id = 0, next = 1; id < count; id++)
		if (marks[id])
			marks[id] = next++;
}

struct numbering numbering_make(const struct view *view, unsigned int flags)
{
	return numbering_make_with(view, flags, &(id_list){});
}

struct numbering numbering_make_with(const struct view *view, unsigned int flags,
				     const id_list *stacks)
{
	const struct profile *profile = view->profile;
	struct numbering used = {
		.stacks = xcalloc(profile->stacks.count, sizeof(u32)),
		.frames = xcalloc(profile->frames.count, sizeof(u32)),
		.functions = xcalloc(profile->functions.count, sizeof(u32)),
		.modules = xcalloc(profile->modules.count, sizeof(u32)),
	};

	for (size_t i = 0; i < profile->samples.count; i++)
		used.stacks[profile->samples.items[i].stack] = 1;
	for (size_t i = 0; i < stacks->count; i++)
		used.stacks[stacks->items[i]] = 1;
	if (flags & NUMBER_ATTRIBUTES)
		attributes_mark(profile, ATTRIBUTE_STACK, used.stacks);
	used.stacks[view->no_frames] |= flags & NUMBER_NO_FRAMES && used.stacks[0];
	for (u32 id = profile->stacks.count - 1; id > 0; id--) {
		if (!used.stacks[id])
			continue;

		u32 function = stack_function(profile, id);

		used.stacks[profile_stack(profile, id)->parent] = 1;
		used.frames[profile_stack(profile, id)->frame] = 1;
		used.functions[function] = 1;
		used.modules[profile_function(profile, function)->module] = 1;
	}
	used.stacks[0] = used.modules[0] = 0;
	number_marked(used.stacks, profile->stacks.count);
	number_marked(used.frames, profile->frames.count);
	number_marked(used.functions, profile->functions.count);
	number_marked(used.modules, profile->modules.count);
	return used;
}

void numbering_add_counted(struct numbering *used, const struct profile *profile)
{
	for (u32 i = 0; i < profile->calls.count; i++) {
		u32 function = ((struct profile_calls *)pool_at(&profile->calls, i))->function;

		used->functions[function] = 1;
		used->modules[profile_function(profile, function)->module] = 1;
	}
	used->modules[0] = 0;
	number_marked(used->functions, profile->functions.count);
	number_marked(used->modules, profile->modules.count);
}

void numbering_release(struct numbering *numbering)
{
	free(numbering->stacks);
	free(numbering->frames);
	free(numbering->functions);
	free(numbering->modules);
}
