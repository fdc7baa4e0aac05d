#include "daemon/runtimes/naming.h"

#include <string.h>

bool naming_add_frame(const struct naming *naming, const struct script_frame *script,
		      id_list *frames)
{
	struct profile *profile = naming->profile;
	bool is_named = script->name && *script->name;
	struct profile_function function = {
		.name = profile_add_string(profile, is_named ? script->name : UNKNOWN_NAME),
		.file = profile_add_string(profile, script->file ?: ""),
		.line = script->first_line,
		.kind = script->kind,
		.flags = is_named ? 0 : FUNCTION_UNNAMED,
	};
	struct profile_frame frame = { .function = profile_add_function(profile, &function),
				       .line = script->line };

	VECTOR_PUSH(frames, profile_add_frame(profile, &frame));
	return is_named;
}

char *blob_text(const struct blobs *blobs, u64 key)
{
	u32 form;
	struct cursor in = blobs_find(blobs, key, &form);

	if (in.failed)
		return NULL;
	return cursor_left(&in) ? allocated(strndup((const char *)in.at, cursor_left(&in)))
				: xstrdup("");
}

bool blob_copy(const struct blobs *blobs, u64 key, void *to, size_t size)
{
	u32 form;
	struct cursor in = blobs_find(blobs, key, &form);
	bool fits = cursor_left(&in) == size;

	if (fits)
		memcpy(to, in.at, size);
	else
		memset(to, 0, size);
	return fits;
}
