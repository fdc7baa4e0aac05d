#include "cli/top/screen/line_writer.h"

#include <langinfo.h>
#include <math.h>
#include <string.h>
#include <wchar.h>

#include "lib/base/text.h"

#define DEFAULT_COLOR (-1)
#define LEVELS 8

static const struct {
	short color, background;
	attr_t with_color, without_color;
} styles[STYLES] = {
	[STYLE_PLAIN] = { DEFAULT_COLOR, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_STRONG] = { DEFAULT_COLOR, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_FAINT] = { DEFAULT_COLOR, DEFAULT_COLOR, A_DIM, A_DIM },
	[STYLE_GOOD] = { COLOR_GREEN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_NOTABLE] = { COLOR_YELLOW, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_BAD] = { COLOR_RED, DEFAULT_COLOR, A_BOLD, A_BOLD },
	[STYLE_KERNEL] = { COLOR_MAGENTA, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_MANAGED] = { COLOR_CYAN, DEFAULT_COLOR, A_NORMAL, A_NORMAL },
	[STYLE_HEADING] = { COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE },
	[STYLE_SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_SORTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_UNDERLINE | A_BOLD },
};

/* Each in ASCII, and in Unicode. */
static const char *const symbols[][2] = {
	[SYMBOL_FALLS] = { "v", "▼" },	[SYMBOL_RISES] = { "^", "▲" },
	[SYMBOL_OPEN] = { "-", "▾" },	[SYMBOL_CLOSED] = { "+", "▸" },
	[SYMBOL_PLAYED] = { "=", "━" }, [SYMBOL_UNPLAYED] = { "-", "─" },
	[SYMBOL_CUT] = { "~", "…" },
};

static const char *const levels[2][LEVELS + 1] = {
	{ " ", "_", ".", ":", "-", "=", "+", "*", "#" },
	{ " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
};

static attr_t attributes[STYLES];
static bool is_unicode;

void writer_prepare(void)
{
	bool colored = !*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK &&
		       use_default_colors() == OK;

	is_unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	for (int i = 0; i < STYLES; i++) {
		attributes[i] = styles[i].without_color;
		if (colored &&
		    init_pair((short)(i + 1), styles[i].color, styles[i].background) == OK)
			attributes[i] = styles[i].with_color | COLOR_PAIR(i + 1);
	}
}

struct line_writer writer_on(int y)
{
	return (struct line_writer){ .y = y, .end = COLS };
}

const char *writer_symbol(enum symbol symbol)
{
	return symbols[symbol][is_unicode];
}

enum style style_of_kind(enum function_kind kind)
{
	if (kind == FUNCTION_KERNEL)
		return STYLE_KERNEL;
	if (kind_is_script(kind) || kind == FUNCTION_JIT)
		return STYLE_MANAGED;
	return kind == FUNCTION_MARKER ? STYLE_FAINT : STYLE_PLAIN;
}

/* Marks of direction, joiners, selectors and tags: terminals disagree on their widths. */
static bool is_invisible(u32 character)
{
	return character == 0xad || character == 0x61c || character == 0x180e ||
	       (character >= 0x200b && character <= 0x200f) ||
	       (character >= 0x2060 && character <= 0x206f) ||
	       (character >= 0xfe00 && character <= 0xfe0f) || character == 0xfeff ||
	       (character >= 0xfff9 && character <= 0xfffb) ||
	       (character >= 0xe0000 && character <= 0xe0fff);
}

/* Takes a character with its accents off the text, into `cell`; returns its width. */
static int take_cell(const char **text, wchar_t cell[CCHARW_MAX + 1])
{
	u32 character;
	size_t length = text_decode(*text, &character), count = 1;
	int width = character < 0x80 ? 1 : is_unicode ? wcwidth((wchar_t)character) : -1;

	*text += length;
	if (text_is_control(character))
		character = ' ';
	else if (width < 1 || is_invisible(character) ||
		 (character == TEXT_REPLACEMENT && length == 1))
		character = '?';
	cell[0] = (wchar_t)character;
	width = character < 0x80 ? 1 : width;
	while (is_unicode && (u8)(*text)[0] >= 0x80) {
		length = text_decode(*text, &character);
		if (text_is_control(character) || is_invisible(character) ||
		    wcwidth((wchar_t)character) != 0)
			break;
		*text += length;
		if (count < CCHARW_MAX)
			cell[count++] = (wchar_t)character;
	}
	cell[count] = 0;
	return width;
}

/* Stops once it is past `limit`, since a name may have 64 KiB. */
static int width_up_to(const char *text, int limit)
{
	wchar_t cell[CCHARW_MAX + 1];
	int width = 0;

	while (*text && width <= limit)
		width += take_cell(&text, cell);
	return width;
}

int writer_width(const char *text)
{
	return width_up_to(text, COLS);
}

static void write_until(struct line_writer *writer, enum style style, const char *text, int end)
{
	wchar_t cell[CCHARW_MAX + 1];
	cchar_t packed;

	attrset((int)attributes[writer->is_selected ? STYLE_SELECTED : style]);
	while (*text) {
		int width = take_cell(&text, cell);

		if (writer->x + width > end)
			break;
		setcchar(&packed, cell, A_NORMAL, 0, NULL);
		mvadd_wch(writer->y, writer->x, &packed);
		writer->x += width;
	}
}

void writer_put(struct line_writer *writer, enum style style, const char *text)
{
	int room = writer->end - writer->x;

	if (width_up_to(text, room) <= room) {
		write_until(writer, style, text, writer->end);
	} else {
		write_until(writer, style, text, writer->end - 1);
		write_until(writer, style, writer_symbol(SYMBOL_CUT), writer->end);
	}
}

void writer_skip(struct line_writer *writer, enum style style, int width)
{
	for (; width > 0 && writer->x < writer->end; width--)
		write_until(writer, style, " ", writer->end);
}

void writer_left(struct line_writer *writer, enum style style, const char *text, int width)
{
	struct line_writer cell = *writer;

	cell.end = writer->x + MIN(width, writer->end - writer->x);
	writer_put(&cell, style, text);
	writer_skip(&cell, style, width);
	writer->x = cell.x;
}

void writer_right(struct line_writer *writer, enum style style, const char *text, int width)
{
	int used = MIN(width_up_to(text, width), width);

	writer_skip(writer, style, width - used);
	writer_left(writer, style, text, used);
}

void writer_sparkline(struct line_writer *writer, const float *values, int count, int width,
		      double top)
{
	int each = count / width;

	for (int column = 0; column < width; column++) {
		double sum = 0;

		for (int i = 0; i < each; i++)
			sum += values[column * each + i];

		double level = MIN(MAX(round(LEVELS * sum / each / top), sum > 0), LEVELS);

		write_until(writer, STYLE_GOOD, levels[is_unicode][(int)level], writer->end);
	}
}
