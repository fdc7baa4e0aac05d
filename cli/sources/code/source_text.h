/* A source file as lines. Its path and its contents are untrusted. */
#pragma once

#include "cli/sources/code/checksums.h"
#include "cli/sources/input/text.h"

#define SOURCE_MAX_SIZE (64 * MIB)

struct source_text {
	struct text_input input;
	id_list starts; /* of the lines */
	u64 modified_ns;
	u8 md5[MD5_SIZE]; /* of its bytes as they are stored */
};

/* Reads a regular file of text. Returns NULL, with the reason, if it is none. */
struct source_text *source_text_read(int fd, struct error *error);

/* Frees it, or NULL. */
void source_text_free(struct source_text *text);
DEFINE_CLEANUP(struct source_text, source_text_free)

/* A line, from 1 on, without its end. It is raw text. NULL if there is no such line, or no text. */
static inline const char *source_text_line(const struct source_text *text, u32 line)
{
	return text && line && line <= text->starts.count
		       ? text_input_data(&text->input) + text->starts.items[line - 1]
		       : NULL;
}
