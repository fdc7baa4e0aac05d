#include "cli/print/table.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "cli/print/json.h"
#include "cli/print/label.h"
#include "cli/print/number.h"
#include "lib/base/parse.h"

#define GAP 2
#define DEFAULT_TERMINAL_WIDTH 80
/* Text is cut to the first of these widths before a column is given up, and then to the second. */
#define FAIR_TEXT_WIDTH 18
#define LEAST_TEXT_WIDTH 5
/* One long name does not push the next column of all rows further than this. */
#define MAX_PADDED_WIDTH 100

#define BOLD "\033[1m"
#define RED "\033[31m"
#define BLUE "\033[34m"
#define PLAIN "\033[0m"

static bool shows_color(void)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static size_t terminal_width(void)
{
	struct winsize size;
	u64 columns;

	if (!isatty(STDOUT_FILENO))
		return SIZE_MAX;
	if (parse_number(getenv("COLUMNS") ?: "", 1, UINT16_MAX, &columns) == 0)
		return columns;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
		return size.ws_col;
	return DEFAULT_TERMINAL_WIDTH;
}

static const struct column *next_column(const struct table *table)
{
	return &table->columns[table->filled % table->column_count];
}

static enum column_type type_of(const struct table *table, const struct column *column)
{
	if (column->type != COLUMN_VALUE)
		return column->type;
	return table->in_bytes ? COLUMN_BYTES : COLUMN_TIME;
}

static void put_number_key(const struct table *table, const struct column *column)
{
	const char *key = column->key ?: "";
	const char *unit =
		column->type == COLUMN_VALUE && table->in_bytes ? strstr(key, "_ns") : NULL;

	if (unit)
		printf("\"%.*s_bytes%s\": ", (int)(unit - key), key, unit + strlen("_ns"));
	else
		printf("\"%s\": ", key);
}

/* Writes what stands before a cell's key; returns whether the cell is written at all. */
static bool begin_json_cell(struct table *table)
{
	const struct column *column = next_column(table);
	bool is_first = true;

	if (column == table->columns)
		fputs(table->filled ? "},\n{" : "[\n{", stdout);
	table->filled++;
	for (const struct column *earlier = table->columns; earlier < column; earlier++)
		is_first &= !earlier->key;
	if (column->key && !is_first)
		fputs(", ", stdout);
	return column->key;
}

void table_text(struct table *table, const char *text)
{
	const struct column *column = next_column(table);

	if (!table->json) {
		table->filled++;
		VECTOR_PUSH(&table->cells, text && column->heading ? label_printable(text) : NULL);
	} else if (begin_json_cell(table)) {
		if (text) {
			json_put_text(stdout, column->key, text);
		} else {
			put_number_key(table, column);
			fputs("null", stdout);
		}
	}
}

static struct number spell_number(enum column_type type, double value, bool json)
{
	struct number number;

	if (type == COLUMN_FLAG && json)
		return value ? (struct number){ "true" } : (struct number){ "false" };
	if (type == COLUMN_FLAG)
		return value ? (struct number){ "yes" } : (struct number){ "no" };
	if (type == COLUMN_PROBABILITY)
		snprintf(number.text, sizeof(number.text), "%.*e", json ? 3 : 0, value);
	else if (json)
		number = number_plain(value);
	else if (type == COLUMN_RATIO)
		snprintf(number.text, sizeof(number.text), "%.2fx", value);
	else if (type == COLUMN_SHARE)
		number = number_percent(value, 1);
	else if (type == COLUMN_BYTES)
		number = number_bytes(value);
	else
		number = type == COLUMN_TIME ? number_time(value) : number_count(value);
	return number;
}

void table_number(struct table *table, double value)
{
	const struct column *column = next_column(table);

	if (!isfinite(value) || !(table->json ? column->key : column->heading)) {
		table_text(table, NULL);
	} else if (table->json) {
		begin_json_cell(table);
		put_number_key(table, column);
		fputs(spell_number(column->type, value, true).text, stdout);
	} else {
		table->filled++;
		VECTOR_PUSH(&table->cells,
			    xasprintf("%s%s", column->is_change && value > 0 ? "+" : "",
				      spell_number(type_of(table, column), value, false).text));
	}
}

static size_t capped_width(const struct column *column, size_t width, size_t cap)
{
	if (column->type == COLUMN_TITLE)
		return width / 2 < cap ? width : 2 * cap;
	return column->type == COLUMN_TEXT ? MIN(width, cap) : width;
}

/* The width of the table if its text is cut to `cap`. A hidden column has the width 0. */
static size_t total_width(const struct table *table, const size_t *widths, size_t cap)
{
	size_t total = 0;

	for (size_t i = 0; i < table->column_count; i++)
		if (widths[i])
			total += (total ? GAP : 0) +
				 capped_width(&table->columns[i], widths[i], cap);
	return total;
}

static bool drop_column(const struct table *table, size_t *widths)
{
	size_t *victim = NULL;
	u8 highest = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		if (widths[i] && table->columns[i].drop_order > highest) {
			highest = table->columns[i].drop_order;
			victim = &widths[i];
		}
	}
	if (victim)
		*victim = 0;
	return victim;
}

static void fit_widths(const struct table *table, size_t *widths, size_t available)
{
	size_t cap = available;

	while (total_width(table, widths, FAIR_TEXT_WIDTH) > available &&
	       drop_column(table, widths))
		;
	while (cap > LEAST_TEXT_WIDTH && total_width(table, widths, cap) > available)
		cap--;
	for (size_t i = 0; i < table->column_count; i++)
		widths[i] = capped_width(&table->columns[i], widths[i], MAX(cap, LEAST_TEXT_WIDTH));
}

static const char *change_color(const struct column *column, const char *text)
{
	if (!column->is_change || !text[0] || !text[1])
		return NULL;
	if (text[0] == '+')
		return RED;
	return text[0] == '-' ? BLUE : NULL;
}

/* With no `cells`, the headings. Blanks wait for what follows, so that no line ends in them. */
static void print_row(const struct table *table, char *const *cells, const size_t *widths,
		      bool color)
{
	size_t blanks = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (!widths[i])
			continue;

		const char *whole = cells ? cells[i] ?: "-" : column->heading;
		AUTO_FREE char *text = label_fit(whole, widths[i]);
		size_t room = MIN(widths[i], MAX_PADDED_WIDTH);
		size_t padding = room - MIN(label_width(text), room);
		bool is_left = column->type == COLUMN_TEXT || column->type == COLUMN_TITLE;
		const char *style = cells ? change_color(column, text) : BOLD;

		if (!*text) {
			blanks += padding + GAP;
			continue;
		}
		style = color ? style : NULL;
		printf("%*s%s%s%s", (int)(blanks + (is_left ? 0 : padding)), "", style ?: "", text,
		       style ? PLAIN : "");
		blanks = GAP + (is_left ? padding : 0);
	}
	putchar('\n');
}

static void fit_titles(struct table *table, size_t column, size_t width)
{
	AUTO_FREE char **labels = xcalloc(table->cells.count, sizeof(*labels));
	AUTO_FREE const char **texts = xcalloc(table->cells.count, sizeof(*texts));
	char **cells = table->cells.items;
	size_t count = 0;

	for (size_t i = column; i < table->cells.count; i += table->column_count) {
		if (cells[i]) {
			texts[count] = cells[i];
			labels[count++] = label_fit_ends(cells[i], width);
		}
	}
	labels_tell_apart(labels, texts, count, width);
	count = 0;
	for (size_t i = column; i < table->cells.count; i += table->column_count) {
		if (cells[i]) {
			free(cells[i]);
			cells[i] = labels[count++];
		}
	}
}

void table_flush(struct table *table)
{
	AUTO_FREE size_t *widths = xcalloc(table->column_count, sizeof(*widths));
	bool color = shows_color();

	if (!table->cells.count)
		return;
	for (size_t i = 0; i < table->cells.count; i++) {
		size_t column = i % table->column_count;

		if (!table->cells.items[i])
			continue;

		size_t width = label_width(table->cells.items[i]);

		widths[column] =
			MAX(widths[column] ?: strlen(table->columns[column].heading), width);
	}
	fit_widths(table, widths, terminal_width());
	for (size_t i = 0; i < table->column_count; i++)
		if (widths[i] && table->columns[i].type == COLUMN_TITLE)
			fit_titles(table, i, widths[i]);
	print_row(table, NULL, widths, color);
	for (size_t i = 0; i < table->cells.count; i += table->column_count)
		print_row(table, table->cells.items + i, widths, color);
	while (table->cells.count)
		free(table->cells.items[--table->cells.count]);
}

void table_finish(struct table *table)
{
	if (table->json)
		puts(table->filled ? "}\n]" : "[]");
	table_flush(table);
	free(table->cells.items);
}

/* Breaks the line at blanks where the terminal would break it anywhere. */
PRINTF_LIKE(2, 0) static void print_styled(const char *style, const char *format, va_list arguments)
{
	AUTO_FREE char *raw = NULL;
	size_t available = terminal_width(), used = 0;

	if (vasprintf(&raw, format, arguments) < 0)
		raw = NULL;

	AUTO_FREE char *text = label_printable(allocated(raw));

	fputs(style ?: "", stdout);
	for (char *rest = text; rest;) {
		const char *word = strsep(&rest, " ");
		size_t width = label_width(word);

		if (word != text) {
			bool fits = used + 1 + width <= available;

			putchar(fits ? ' ' : '\n');
			used = fits ? used + 1 : 0;
		}
		fputs(word, stdout);
		used += width;
	}
	puts(style ? PLAIN : "");
}

void print_title(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_styled(shows_color() ? BOLD : NULL, format, arguments);
	va_end(arguments);
}

void print_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_styled(NULL, format, arguments);
	va_end(arguments);
}
