#include "cli/sources/symbols/late_names.h"

#include <string.h>

#include "cli/sources/lines/debuginfod.h"
#include "cli/sources/symbols/debug_names.h"
#include "lib/base/io.h"
#include "lib/profile/quality.h"

/* These matter to commands that keep running, as "top" and "push" do. */
#define RETRY_NS (60 * NS_PER_SEC)
#define KEEP_NS (600 * NS_PER_SEC)

struct build {
	struct debug_names *names; /* or NULL */
	u64 sought_ns, used_ns;	   /* the first is 0 until it is sought */
	bool was_requested;	   /* of debuginfod */
};

/* All profiles share what has been read. */
static struct {
	struct string_pool ids;
	VECTOR(struct build) builds;
	u64 now;
} known;

/* A Go program names its own code even when it is stripped, but not the C that is linked in. */
static bool may_gain_name(const struct profile *profile, const struct profile_function *function)
{
	const struct profile_module *module = profile_module(profile, function->module);

	if (module->go_build_id)
		return function->flags & FUNCTION_UNNAMED || module->flags & MODULE_STRIPPED;
	return module->flags & MODULE_STRIPPED && module->build_id;
}

static struct build *find_build(const struct profile *profile, const struct profile_module *module)
{
	const char *id = profile_string(profile, module->build_id ?: module->go_build_id);
	/* Of two copies of a binary, only one may have its debug file beside it. */
	AUTO_FREE char *key = xasprintf("%s %s", id, profile_string(profile, module->path));
	u32 at = string_pool_intern(&known.ids, key, strlen(key));

	if (at == known.builds.count)
		VECTOR_PUSH(&known.builds, (struct build){});

	struct build *build = &known.builds.items[at];

	if (!build->sought_ns) {
		build->names = debug_names_read(profile, module, false);
		build->sought_ns = known.now;
	}
	build->used_ns = known.now;
	return build;
}

/* The function goes to the module as the daemon would have recorded it with its debug file. */
static u32 rename_function(struct profile *profile, u32 id, u64 address)
{
	if (!may_gain_name(profile, profile_function(profile, id)))
		return id;

	struct profile_function function = *profile_function(profile, id);
	struct profile_module module = *profile_module(profile, function.module);
	struct debug_names *names = find_build(profile, &module)->names;

	if (!names)
		return id;

	const char *name = function.kind != FUNCTION_NATIVE
				   ? NULL
				   : debug_names_find(names, profile_string(profile, function.name),
						      function.flags & FUNCTION_UNNAMED, address);

	if (name) {
		function.name = profile_add_string(profile, name);
		function.flags &= ~FUNCTION_UNNAMED;
	}
	module.flags &= ~(MODULE_STRIPPED | MODULE_UNREADABLE_DEBUG_FILE);
	function.module = profile_add_module(profile, &module);
	return profile_add_function(profile, &function);
}

static void name_frame(struct profile *profile, struct profile_frame *frame)
{
	frame->function = rename_function(profile, frame->function, frame->address);
}

void late_names_attach(struct profile *profile)
{
	known.now = now_ns();
	for (size_t i = 0; i < known.builds.count; i++) {
		struct build *build = &known.builds.items[i];

		if (known.now >
		    (build->names ? build->used_ns + KEEP_NS : build->sought_ns + RETRY_NS)) {
			debug_names_free(build->names);
			*build = (struct build){};
		}
	}
	profile->name_frame = name_frame;
}

static int hottest_first(const void *left, const void *right, void *context)
{
	const struct unnamed_samples *samples = context;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return COMPARE(samples[b].all, samples[a].all) ?: COMPARE(a, b);
}

static void download_missing(const struct profile *profile)
{
	AUTO_POOL struct pool wanted = POOL_OF(u32);

	for (u32 id = 1; id < profile->functions.count; id++) {
		const struct profile_function *function = profile_function(profile, id);

		if (function->flags & FUNCTION_UNNAMED && may_gain_name(profile, function))
			pool_intern(&wanted, &function->module);
	}
	if (!wanted.count)
		return;

	AUTO_FREE struct unnamed_samples *samples = profile_unnamed_by_module(profile);
	u32 *modules = wanted.items;

	qsort_r(modules, wanted.count, sizeof(u32), hottest_first, samples);
	for (u32 i = 0; i < wanted.count; i++) {
		const struct profile_module *module = profile_module(profile, modules[i]);
		struct build *build = find_build(profile, module);

		if (!build->names && !build->was_requested)
			build->names = debug_names_read(profile, module, true);
		build->was_requested = true;
	}
}

static void rename_calls(struct profile *profile)
{
	AUTO_POOL struct pool recorded = profile->calls;

	profile->calls = POOL_KEYED(struct profile_calls, count);
	for (u32 id = 0; id < recorded.count; id++) {
		const struct profile_calls *calls = pool_at(&recorded, id);

		profile_add_calls(profile, calls->thread,
				  rename_function(profile, calls->function, 0), calls->count);
	}
}

/*
 * Frames are changed in place. Their pool then no longer finds them, and may add an equal one,
 * which is harmless: views add up by function.
 */
void late_names_add(struct profile *profile)
{
	if (!profile->name_frame)
		return;
	if (debuginfod_is_wanted())
		download_missing(profile);
	for (u32 id = 1; id < profile->frames.count; id++)
		name_frame(profile, pool_at(&profile->frames, id));
	rename_calls(profile);
}
