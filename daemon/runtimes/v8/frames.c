#include <ctype.h>
#include <string.h>

#include "bpf/shared/v8.h"
#include "daemon/runtimes/v8/v8.h"
#include "lib/base/text.h"

/* As in V8's own profiles. */
#define ANONYMOUS_NAME "(anonymous)"

#define BUILTIN_NAME "[builtin]"

#define URL_PREFIX "file://"

/* Reads the pieces up to a break or the end, and returns their text, to be freed. */
static char *read_text(struct cursor *in)
{
	/* The last piece comes first, so this is filled from its end. */
	u16 units[BLOB_MAX_SIZE];
	size_t start = ARRAY_SIZE(units);

	while (cursor_left(in)) {
		u16 header = cursor_fixed(in, sizeof(header));
		size_t width = header & V8_PIECE_WIDE ? sizeof(u16) : 1;
		size_t count = MIN((header & V8_PIECE_SIZE) / width, start);

		if (header & V8_PIECE_BREAK)
			break;
		start -= count;
		for (size_t i = 0; i < count; i++)
			units[start + i] = cursor_fixed(in, width);
	}
	return text_from_utf16(cursor_on(units + start, (ARRAY_SIZE(units) - start) * sizeof(u16)),
			       sizeof(u16));
}

/* An ES module's script is named by a URL. */
static void make_path(char *name)
{
	char *to = name;

	if (!text_starts_with(name, URL_PREFIX))
		return;
	for (const char *from = name + strlen(URL_PREFIX); *from && !strchr("?#", *from); from++) {
		if (*from == '%' && isxdigit((u8)from[1]) && isxdigit((u8)from[2])) {
			*to++ = (char)strtol((char[]){ from[1], from[2], 0 }, NULL, 16);
			from += 2;
		} else {
			*to++ = *from;
		}
	}
	*to = 0;
}

/* For one without a name, such as the closure that resumes a function after `await`. */
static u32 add_hidden_builtin(struct profile *profile)
{
	u32 name = profile_add_string(profile, BUILTIN_NAME);
	struct profile_module module = { .path = name,
					 .name = name,
					 .flags = MODULE_INTERPRETER | MODULE_OWN_THREADS };
	struct profile_function function = { .name = name,
					     .module = profile_add_module(profile, &module) };

	return profile_add_frame(profile, &(struct profile_frame){ .function = profile_add_function(
									   profile, &function) });
}

bool v8_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	u32 form;
	struct cursor in =
		blobs_find(naming->blobs, WORD_VALUE(word) >> WORD_INSTRUCTION_BITS, &form);
	AUTO_FREE char *path = read_text(&in), *name = read_text(&in);
	struct script_frame frame = { .kind = FUNCTION_JAVASCRIPT };

	if (form == V8_BUILTIN && !*name && !*path) {
		VECTOR_PUSH(frames, add_hidden_builtin(naming->profile));
		return true;
	}
	make_path(path);
	if (!in.failed) {
		frame.name = *name ? name : ANONYMOUS_NAME;
		frame.file = path;
	}
	return naming_add_frame(naming, &frame, frames);
}
