#include "cli/print/label.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define CUT_MARK ".."
#define WORD_ENDS " :,/"
#define DIFFERENCE_ROUNDS 4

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

/* As much of the end of printable text as fits into `width` columns. */
static const char *tail_within(const char *text, size_t width)
{
	size_t whole = label_width(text);
	const char *tail = text + label_length_within(text, whole - MIN(width, whole));

	/* A wide character may lie across the cut. */
	return label_width(tail) > width ? tail + label_length_within(tail, 2) : tail;
}

char *label_fit_ends(const char *name, size_t width)
{
	AUTO_FREE char *text = label_printable(name);

	if (label_width(text) <= width || width <= 2 * strlen(CUT_MARK))
		return label_fit(name, width);

	size_t kept = width - strlen(CUT_MARK), head = kept / 3;

	return xasprintf("%.*s" CUT_MARK "%s", (int)label_length_within(text, head), text,
			 tail_within(text, kept - head));
}

struct labelled {
	char **label;
	const char *text;
};

static int compare_labelled(const void *left, const void *right)
{
	const struct labelled *a = left, *b = right;

	return strcmp(*a->label, *b->label) ?: strcmp(a->text, b->text);
}

/* A label with the bytes from `start` to `end`, widened to whole words, and some of both ends. */
static char *label_around(const char *text, size_t start, size_t end, size_t width)
{
	size_t first = start - MIN(start, width / 4), last = end + width / 4;

	while (start && ((start > first && !strchr(WORD_ENDS, text[start - 1])) ||
			 (text[start] & 0xc0) == 0x80))
		start--;
	while ((end < last && !strchr(WORD_ENDS, text[end]) && text[end]) ||
	       (text[end] & 0xc0) == 0x80)
		end++;

	AUTO_FREE char *before = allocated(strndup(text, start));
	AUTO_FREE char *differing = allocated(strndup(text + start, end - start));
	AUTO_FREE char *after = label_printable(text + end);
	AUTO_FREE char *middle = label_fit_ends(differing, width * 2 / 3);
	size_t room = width - label_width(middle);
	AUTO_FREE char *head = label_fit(before, room - MIN(label_width(after), room / 2));

	room -= label_width(head);
	if (label_width(after) <= room || room < strlen(CUT_MARK))
		return xasprintf("%s%s%s", head, middle, label_width(after) <= room ? after : "");
	return xasprintf("%s%s" CUT_MARK "%s", head, middle,
			 tail_within(after, room - strlen(CUT_MARK)));
}

static void show_differences(const struct labelled *alike, size_t count, size_t width)
{
	const char *first = alike->text;
	size_t length = strlen(first), prefix = 0, suffix = length;

	/* They are sorted, so the first and the last have the least in common. */
	while (first[prefix] == alike[count - 1].text[prefix])
		prefix++;
	for (size_t i = 0; i < count; i++) {
		size_t own = strlen(alike[i].text), same = 0;

		while (same < MIN(suffix, own - prefix) &&
		       first[length - 1 - same] == alike[i].text[own - 1 - same])
			same++;
		suffix = same;
	}
	for (size_t i = 0; i < count; i++) {
		free(*alike[i].label);
		*alike[i].label =
			label_around(alike[i].text, prefix, strlen(alike[i].text) - suffix, width);
	}
}

static void add_numbers(const struct labelled *alike, size_t count, size_t width)
{
	for (size_t i = 0, number = 0; i < count; i++) {
		number += !i || strcmp(alike[i].text, alike[i - 1].text) != 0;

		AUTO_FREE char *numbered = xasprintf("%s ~%zu", *alike[i].label, number);

		free(*alike[i].label);
		*alike[i].label = label_fit_ends(numbered, width);
	}
}

void labels_tell_apart(char **labels, const char *const *texts, size_t count, size_t width)
{
	AUTO_FREE struct labelled *all = xcalloc(count + 1, sizeof(*all));
	bool has_changed = true;

	for (size_t i = 0; i < count; i++)
		all[i] = (struct labelled){ &labels[i], texts[i] };
	/* Those that are still alike are fewer, and so have more in common to leave out. */
	for (int round = 0; has_changed && round <= DIFFERENCE_ROUNDS; round++) {
		has_changed = false;
		qsort(all, count, sizeof(*all), compare_labelled);
		for (size_t start = 0, end = 0; start < count; start = end) {
			while (end < count && strcmp(*all[start].label, *all[end].label) == 0)
				end++;
			if (strcmp(all[start].text, all[end - 1].text) == 0)
				continue;
			has_changed = true;
			if (round < DIFFERENCE_ROUNDS)
				show_differences(all + start, end - start, width);
			else
				add_numbers(all + start, end - start, width);
		}
	}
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
