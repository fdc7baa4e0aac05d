#include "cli/sources/lines/lines.h"

#include "cli/sources/lines/debug_file.h"
#include "cli/sources/lines/source_map.h"
#include "lib/profile/references.h"

#define MAX_WARNINGS 5

/* What a frame becomes: `count` frames from `first` on in the list, the outermost first. */
struct expansion {
	size_t first, count;
};

struct wanted {
	u32 module, frame;
};

struct resolver {
	struct profile *profile;
	struct expansion *expansions; /* by frame; with a count of 0 it stays */
	VECTOR(u32) frames;
	bool warns;
	u32 failures;
};

/* The real function keeps the name that it was recorded under. */
static void expand_frame(struct resolver *resolver, struct source_map *map, u32 id)
{
	struct profile *profile = resolver->profile;
	struct profile_frame frame = *profile_frame(profile, id);
	struct profile_function function = *profile_function(profile, frame.function);
	struct source_place places[SOURCE_MAX_LEVELS];
	size_t count = source_map_find(map, frame.address, places);

	resolver->expansions[id] = (struct expansion){ resolver->frames.count, count };
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *path = source_place_path(&places[i]);

		if (i) {
			AUTO_FREE char *name = source_place_name(&places[i]);

			function.name = profile_add_string(profile, name);
			function.kind = FUNCTION_INLINED;
			function.flags = 0;
		}
		function.file = profile_add_string(profile, path);
		function.line = places[i].first_line;
		frame.function = profile_add_function(profile, &function);
		frame.line = places[i].line;
		VECTOR_PUSH(&resolver->frames, profile_add_frame(profile, &frame));
	}
}

static void expand_module(struct resolver *resolver, const struct wanted *wanted, size_t count)
{
	const struct profile_module *module = profile_module(resolver->profile, wanted->module);
	const char *path = profile_string(resolver->profile, module->path);
	struct error error;
	CLEANUP(debug_file_freep)
	struct debug_file *file = dwarf_file_find(resolver->profile, module, &error);

	if (!file) {
		/* Nobody expects source lines of "[vdso]". */
		if (resolver->warns && path[0] != '[' && ++resolver->failures <= MAX_WARNINGS)
			log_warning("no source lines for %s: %s", path, error.text);
		return;
	}

	CLEANUP(source_map_freep) struct source_map *map = source_map_new(file->own->dwarf);

	for (size_t i = 0; i < count; i++)
		expand_frame(resolver, map, wanted[i].frame);
}

static int compare_wanted(const void *left, const void *right)
{
	const struct wanted *a = left, *b = right;

	return COMPARE(a->module, b->module) ?: COMPARE(a->frame, b->frame);
}

static void expand_frames(struct resolver *resolver, const u32 *used_stacks)
{
	const struct profile *profile = resolver->profile;
	AUTO_POOL struct pool wanted = POOL_OF(struct wanted);

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 frame = profile_stack(profile, id)->frame;
		const struct profile_function *function =
			profile_function(profile, profile_frame(profile, frame)->function);

		/* One with a file has been through this before, and was exported as JSON. */
		if (used_stacks[id] && function->module && function->kind == FUNCTION_NATIVE &&
		    !function->file)
			pool_intern(&wanted, &(struct wanted){ function->module, frame });
	}
	if (!wanted.count)
		return;

	struct wanted *all = wanted.items;

	qsort(all, wanted.count, sizeof(*all), compare_wanted);
	for (size_t start = 0, end = 0; start < wanted.count; start = end) {
		while (end < wanted.count && all[end].module == all[start].module)
			end++;
		expand_module(resolver, all + start, end - start);
	}
}

static u32 expand_stack(struct resolver *resolver, u32 parent, u32 frame)
{
	const struct expansion *expansion = &resolver->expansions[frame];

	/* Half the limit is left for the frames that are still to come. */
	if (!resolver->frames.items || !expansion->count ||
	    profile_stack(resolver->profile, parent)->depth > PROFILE_MAX_DEPTH / 2)
		return profile_add_stack(resolver->profile, parent, frame);
	for (size_t i = 0; i < expansion->count; i++)
		parent = profile_add_stack(resolver->profile, parent,
					   resolver->frames.items[expansion->first + i]);
	return parent;
}

void lines_add(struct profile *profile, bool warns)
{
	u32 count = profile->stacks.count;
	AUTO_FREE u32 *used = xcalloc(count, sizeof(u32));
	AUTO_FREE u32 *expanded = xcalloc(count, sizeof(u32));
	struct resolver resolver = {
		.profile = profile,
		.warns = warns,
		.expansions = xcalloc(profile->frames.count, sizeof(struct expansion)),
	};

	if (warns && profile->modules.count == 1 && profile->samples.count)
		log_warning("--lines needs a recording: the input has no modules and addresses");
	samples_mark_stacks(profile, used);
	for (u32 id = count - 1; id > 0; id--)
		used[profile_stack(profile, id)->parent] |= used[id];
	expand_frames(&resolver, used);
	for (u32 id = 1; id < count; id++)
		if (used[id])
			expanded[id] = expand_stack(&resolver,
						    expanded[profile_stack(profile, id)->parent],
						    profile_stack(profile, id)->frame);
	samples_replace_stacks(profile, expanded);
	if (resolver.failures > MAX_WARNINGS)
		log_warning("no source lines for %u more modules",
			    resolver.failures - MAX_WARNINGS);
	free(resolver.expansions);
	free(resolver.frames.items);
}
