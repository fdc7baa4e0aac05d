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

static bool add_function(const struct naming *naming, u64 key, id_list *frames)
{
	u32 form;
	struct cursor in = blobs_find(naming->blobs, key, &form);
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

/*
 * The inlining at an offset in the code, from 1; or 0. Each entry of a table has two differences
 * from the one before: of the offset, which starts from -1, and of the position.
 */
static u32 inlining_at(const struct blobs *blobs, u64 table, u64 wanted)
{
	u32 shift;
	struct cursor in = blobs_find(blobs, table, &shift);
	bool is_cut = cursor_left(&in) == BLOB_MAX_SIZE;
	u64 offset = -1, position = 0;

	while (cursor_left(&in) && wanted != WORD_NO_INSTRUCTION) {
		offset += cursor_varint(&in) >> shift % 8;

		u64 zigzag = cursor_varint(&in);

		if (in.failed)
			return 0;
		if ((s64)offset > (s64)wanted)
			return V8_INLINING_AT(position);
		position += zigzag >> 1 ^ -(zigzag & 1);
	}
	return is_cut ? 0 : V8_INLINING_AT(position);
}

static bool add_optimised(const struct naming *naming, struct cursor in, u64 offset,
			  id_list *frames)
{
	struct v8_code code = {};
	u64 keys[V8_MAX_INLININGS];
	size_t depth = 0;

	if (cursor_left(&in))
		memcpy(&code, in.at, MIN(cursor_left(&in), sizeof(code)));

	/* A caller is inlined before its callee. */
	for (u64 at = inlining_at(naming->blobs, code.positions, offset),
		 callee = V8_MAX_INLININGS + 1;
	     at && at < callee;) {
		keys[depth++] = code.inlinings[at - 1] & ((1ULL << BLOB_KEY_BITS) - 1);
		callee = at;
		at = code.inlinings[at - 1] >> BLOB_KEY_BITS;
	}

	bool is_named = add_function(naming, code.function, frames);

	while (depth)
		is_named &= add_function(naming, keys[--depth], frames);
	return is_named;
}

bool v8_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	u64 key = WORD_VALUE(word) >> WORD_INSTRUCTION_BITS;
	u32 form;
	struct cursor in = blobs_find(naming->blobs, key, &form);

	return form == V8_OPTIMISED ? add_optimised(naming, in, word & WORD_NO_INSTRUCTION, frames)
				    : add_function(naming, key, frames);
}
