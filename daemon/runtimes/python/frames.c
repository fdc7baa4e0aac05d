#include <string.h>

#include "daemon/runtimes/python/python.h"
#include "lib/base/text.h"

#define UNKNOWN_NAME "[unknown]"

/* Python keeps a byte of a path that is no UTF-8 as the character this far above it. */
#define ESCAPED_BYTES 0xdc00

static void add_character(struct buffer *text, u32 character)
{
	if (character - (ESCAPED_BYTES + 0x80) < 0x80)
		buffer_add_byte(text, character);
	else
		text_add_character(text, character);
}

char *python_decode_string(const struct blobs *blobs, u64 key)
{
	struct buffer text = {};
	u32 width;
	struct cursor in = blobs_find(blobs, key, &width);

	if (width != 1 && width != 2 && width != 4)
		return NULL;
	while (cursor_left(&in) >= width)
		add_character(&text, cursor_fixed(&in, width));
	buffer_add_byte(&text, 0);
	return (char *)text.data;
}

static u32 add_string(struct profile *profile, const struct blobs *blobs, u64 key)
{
	AUTO_FREE char *text = python_decode_string(blobs, key);

	return text ? profile_add_string(profile, text) : 0;
}

/* Code that was renamed keeps its old qualified name, and a wrapper takes that of what it wraps. */
static u32 add_name(struct profile *profile, const struct blobs *blobs,
		    const struct python_code *code)
{
	AUTO_FREE char *name = python_decode_string(blobs, code->name);
	AUTO_FREE char *qualified =
		code->qualname ? python_decode_string(blobs, code->qualname) : NULL;
	const char *dot = qualified ? strrchr(qualified, '.') : NULL;

	if (!name)
		return 0;
	return profile_add_string(profile, dot && strcmp(dot + 1, name) == 0 ? qualified : name);
}

bool python_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	struct profile *profile = naming->profile;
	const struct blobs *blobs = naming->blobs;
	struct python_code code = {};
	u32 form;
	struct cursor in = blobs_find(blobs, WORD_VALUE(word) >> WORD_INSTRUCTION_BITS, &form);

	if (cursor_left(&in) == sizeof(code))
		memcpy(&code, in.at, sizeof(code));

	struct profile_function function = {
		.name = add_name(profile, blobs, &code),
		.file = add_string(profile, blobs, code.file),
		.line = code.first_line,
		.kind = FUNCTION_PYTHON,
	};

	/* 3.13 puts a frame of its own making between a class's caller and its __init__(). */
	if (function.name == function.file &&
	    strcmp(profile_string(profile, function.name), "__init__") == 0)
		return true;
	if (!function.name) {
		function.name = profile_add_string(profile, UNKNOWN_NAME);
		function.flags = FUNCTION_UNNAMED;
	}

	struct profile_frame frame = {
		.function = profile_add_function(profile, &function),
		.line = python_line(&code, blobs_find(blobs, code.lines, &form),
				    word & WORD_NO_INSTRUCTION),
	};

	VECTOR_PUSH(frames, profile_add_frame(profile, &frame));
	return !function.flags;
}
