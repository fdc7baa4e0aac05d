#include <string.h>

#include "daemon/runtimes/python/python.h"
#include "lib/base/text.h"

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

/* Code that was renamed keeps its old qualified name, and a wrapper takes that of what it wraps. */
static const char *choose_name(const char *name, const char *qualified)
{
	const char *dot = name && qualified ? strrchr(qualified, '.') : NULL;

	return dot && strcmp(dot + 1, name) == 0 ? qualified : name;
}

bool python_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	const struct blobs *blobs = naming->blobs;
	struct python_code code;
	u32 form;

	blob_copy(blobs, WORD_VALUE(word) >> WORD_INSTRUCTION_BITS, &code, sizeof(code));

	AUTO_FREE char *name = python_decode_string(blobs, code.name);
	AUTO_FREE char *qualified =
		code.qualname ? python_decode_string(blobs, code.qualname) : NULL;
	AUTO_FREE char *file = python_decode_string(blobs, code.file);
	struct script_frame frame = {
		.kind = FUNCTION_PYTHON,
		.name = choose_name(name, qualified),
		.file = file,
		.first_line = code.first_line,
		.line = python_line(&code, blobs_find(blobs, code.lines, &form),
				    word & WORD_NO_INSTRUCTION),
	};

	/* Since 3.13 a frame of its own making is between a class's caller and its __init__(). */
	if (name && code.name == code.file && strcmp(name, "__init__") == 0)
		return true;
	return naming_add_frame(naming, &frame, frames);
}

const struct runtime python_runtime = {
	.name = "CPython",
	.id = RUNTIME_PYTHON,
	.kind = FUNCTION_PYTHON,
	.clue = "_PyEval_EvalFrameDefault",
	.recognise = python_identify,
	.add_frames = python_add_frames,
	.evaluator = "_PyEval_EvalFrameDefault",
	.decode_name = python_decode_string,
	.futex_use = python_futex_use,
};
