#include "lib/base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "lib/base/alloc.h"

#include "lib/base/buffer.h"

size_t text_decode(const char *text, u32 *character)
{
	static const u32 smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)text;

	*character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;

	*character = TEXT_REPLACEMENT;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 1;

	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	u32 value = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*character = value;
	return length;
}

bool text_is_control(u32 character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       /* Line and paragraph separators, and the marks that reorder what follows them. */
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

void text_make_printable(char *text)
{
	char *out = text;

	while (*text) {
		u32 character;
		size_t length = text_decode(text, &character);

		if (character == TEXT_REPLACEMENT && length == 1) {
			*out++ = '?';
		} else if (text_is_control(character)) {
			*out++ = ' ';
		} else {
			memmove(out, text, length);
			out += length;
		}
		text += length;
	}
	*out = '\0';
}

char *text_to_utf8(const char *text)
{
	struct buffer out = {};

	while (*text) {
		u32 character;
		size_t length = text_decode(text, &character);

		if (character == TEXT_REPLACEMENT)
			buffer_add(&out, "\xef\xbf\xbd", 3);
		else
			buffer_add(&out, text, length);
		text += length;
	}
	buffer_add_byte(&out, 0);
	return (char *)out.data;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

size_t text_mark_length(const char *text)
{
	return text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void text_add_character(struct buffer *text, u32 character)
{
	if (character < 0x80)
		return buffer_add_byte(text, character);
	if (character > 0x10ffff || (character >= 0xd800 && character < 0xe000))
		character = TEXT_REPLACEMENT;

	int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;

	buffer_add_byte(text, 0xff80 >> more | character >> 6 * more);
	while (more--)
		buffer_add_byte(text, 0x80 | (character >> 6 * more & 0x3f));
}

bool text_matches_any(const char *text, const char *const *globs)
{
	while (*globs && fnmatch(*globs, text, 0) != 0)
		globs++;
	return *globs;
}

#define IS_SURROGATE(unit, first) ((unit) >> 10 == (first) >> 10)

char *text_from_utf16(struct cursor in, size_t width)
{
	struct buffer text = {};

	while (cursor_left(&in) >= width) {
		u32 character = cursor_fixed(&in, width);
		struct cursor rest = in;
		u32 next = cursor_fixed(&rest, width);

		if (IS_SURROGATE(character, 0xd800) && IS_SURROGATE(next, 0xdc00)) {
			character = 0x10000 + ((character & 0x3ff) << 10 | (next & 0x3ff));
			in = rest;
		}
		text_add_character(&text, character);
	}
	buffer_add_byte(&text, 0);
	return (char *)text.data;
}

char *text_fold_numbers(const char *text)
{
	char *copy = xstrdup(text), *out = copy;

	for (const char *at = text; *at; at++) {
		if (!isdigit((u8)*at))
			*out++ = *at;
		else if (!isdigit((u8)at[1]))
			*out++ = '*';
	}
	*out = '\0';
	return copy;
}
