#include "cli/print/label.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define CUT_MARK ".."

char *label_printable(const char *name)
{
	char *text = xstrdup(name);

	text_make_printable(text);
	/* U+FFFE and U+FFFF are valid UTF-8, but XML has no way to write them. */
	for (char *at = text; (at = strstr(at, "\xef\xbf")); at++)
		if ((u8)at[2] >= 0xbe)
			at[2] = (char)0xbd;
	return text;
}

/* The output is UTF-8 in any locale, so the user's does not decide on widths. */
static size_t character_width(u32 character)
{
	static locale_t utf8;

	if (character < 0x80)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) ?: LC_GLOBAL_LOCALE;

	locale_t previous = uselocale(utf8);
	int width = wcwidth((wchar_t)character);

	uselocale(previous);
	return width < 0 ? 1 : width;
}

/* Takes as many characters as fit into *width columns, which it sets to what they take. */
static size_t take_columns(const char *text, size_t *width)
{
	size_t at = 0, used = 0;

	while (text[at]) {
		u32 character;
		size_t length = text_decode(text + at, &character);
		size_t columns = character_width(character);

		if (columns > *width - used)
			break;
		used += columns;
		at += length;
	}
	*width = used;
	return at;
}

size_t label_width(const char *text)
{
	size_t width = SIZE_MAX;

	take_columns(text, &width);
	return width;
}

size_t label_length_within(const char *text, size_t width)
{
	return take_columns(text, &width);
}

char *label_fit(const char *name, size_t width)
{
	AUTO_FREE char *text = label_printable(name);
	size_t columns = width;

	if (!text[take_columns(text, &columns)])
		return TAKE_PTR(text);
	if (width <= strlen(CUT_MARK))
		return xstrdup("");
	width -= strlen(CUT_MARK);
	return xasprintf("%.*s" CUT_MARK, (int)take_columns(text, &width), text);
}

char *label_fit_ends(const char *name, size_t width)
{
	AUTO_FREE char *text = label_printable(name);
	size_t whole = label_width(text);

	if (whole <= width || width <= 2 * strlen(CUT_MARK))
		return label_fit(name, width);

	size_t kept = width - strlen(CUT_MARK), head = kept / 3;
	const char *tail = text + label_length_within(text, whole - (kept - head));

	/* A wide character may lie across the cut. */
	if (label_width(tail) > kept - head)
		tail += label_length_within(tail, 2);
	return xasprintf("%.*s" CUT_MARK "%s", (int)label_length_within(text, head), text, tail);
}

void label_put_xml(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("&<>\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			putc(*text, out);
	}
}
