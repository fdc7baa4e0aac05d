#include "cli/sources/symbols/missing_symbols.h"

#include <string.h>

#include "cli/print/number.h"
#include "cli/sources/lines/debuginfod.h"
#include "lib/base/text.h"
#include "lib/profile/quality.h"

#define NOTABLE_SHARE 0.05
#define VISIBLE_SHARE 0.001

void missing_symbols_release(struct missing_symbols *missing)
{
	string_pool_release(&missing->paths);
	free(missing->samples.items);
}

/* A debug file is of no use for generated code, the vDSO, or a binary that could not be read. */
static bool wants_debug_file(const struct profile *profile, u32 id)
{
	const struct profile_module *module = profile_module(profile, id);

	return (module->flags & (MODULE_STRIPPED | MODULE_UNREADABLE)) == MODULE_STRIPPED &&
	       profile_string(profile, module->path)[0] == '/';
}

void missing_symbols_note(struct missing_symbols *missing, const struct profile *profile)
{
	AUTO_FREE struct unnamed_samples *samples = NULL;

	for (u32 id = 1; id < profile->modules.count; id++) {
		if (!wants_debug_file(profile, id))
			continue;

		const char *path = profile_string(profile, profile_module(profile, id)->path);
		u32 at = string_pool_intern(&missing->paths, path, strlen(path));

		if (at == missing->samples.count)
			VECTOR_PUSH(&missing->samples, (struct unnamed_samples){});
		samples = samples ?: profile_unnamed_by_module(profile);

		struct unnamed_samples *sum = &missing->samples.items[at];

		sum->all += samples[id].all;
		sum->in_named_library += samples[id].in_named_library;
		if (sum->all > missing->worst_samples) {
			missing->worst_samples = sum->all;
			missing->worst_in_named_library = sum->in_named_library;
			missing->worst = missing->paths.strings.items[at];
			missing->worst_has_id = profile_module(profile, id)->build_id;
		}
	}
}

char *missing_symbols_advice(const struct missing_symbols *missing, double all_samples)
{
	if (!missing->worst || missing->worst_samples < NOTABLE_SHARE * all_samples)
		return NULL;

	/* Without this, the share would seem to contradict the "named" figure beside it. */
	AUTO_FREE char *named =
		missing->worst_in_named_library < VISIBLE_SHARE * all_samples
			? NULL
			: xasprintf(
				  " (%s count as named only because they end in a library function that it calls)",
				  number_percent(missing->worst_in_named_library, all_samples)
					  .text);
	AUTO_FREE char *lack =
		xasprintf("%s lacks symbols for %s of the samples%s", text_basename(missing->worst),
			  number_percent(missing->worst_samples, all_samples).text, named ?: "");

	if (!missing->worst_has_id)
		return xasprintf("%s, and has no build id; record a build that is not stripped",
				 lack);
	return xasprintf("%s; install its debug package%s, and view this profile again", lack,
			 debuginfod_is_wanted() ? "" : " or set DEBUGINFOD_URLS");
}
