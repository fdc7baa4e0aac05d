#include "cli/sources/input/text.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/encoding/decoder.h"

#define READ_SIZE (256 * KIB)
#define MAX_LINE (16 * MIB)

/* Without a mark, the zero byte in a first character from ASCII gives UTF-16 away. */
static const char *detect_encoding(const u8 *head, size_t size, size_t *mark_size)
{
	static const struct {
		const char *mark, *encoding;
		size_t size;
	} marks[] = {
		{ "\xef\xbb\xbf", NULL, 3 },	   { "\xff\xfe\0\0", "UTF-32LE", 4 },
		{ "\0\0\xfe\xff", "UTF-32BE", 4 }, { "\xff\xfe", "UTF-16LE", 2 },
		{ "\xfe\xff", "UTF-16BE", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		*mark_size = marks[i].size;
		if (size >= *mark_size && memcmp(head, marks[i].mark, *mark_size) == 0)
			return marks[i].encoding;
	}
	*mark_size = 0;
	if (size < 2 || !head[0] == !head[1])
		return NULL;
	return head[0] ? "UTF-16LE" : "UTF-16BE";
}

static int convert(struct text_input *input, struct error *error)
{
	size_t left = input->raw.size, room = 2 * left, unused = room;
	char *in = (char *)input->raw.data, *out = (char *)buffer_reserve(&input->text, room);
	bool invalid = left && iconv(input->converter, &in, &left, &out, &unused) == (size_t)-1 &&
		       errno == EILSEQ;

	input->text.size += room - unused;
	buffer_drop(&input->raw, input->raw.size - left);
	if (invalid || (left && input->ended))
		return error_set(
			error, -EILSEQ, "it begins like text in %s, but %s; save it again as UTF-8",
			input->encoding, invalid ? "does not go on so" : "ends within a character");
	return 0;
}

static struct buffer *read_target(struct text_input *input)
{
	return input->encoding ? &input->raw : &input->text;
}

static int finish_read(struct text_input *input, struct error *error)
{
	int r = input->encoding ? convert(input, error) : 0;

	*buffer_reserve(&input->text, 1) = '\0';
	return r;
}

int text_input_open(struct text_input *input, int fd, const u8 *head, size_t size,
		    struct error *error)
{
	size_t mark_size;
	const char *encoding = detect_encoding(head, size, &mark_size);

	*input = (struct text_input){ .fd = fd, .line = 1 };
	if (encoding) {
		input->converter = iconv_open("UTF-8", encoding);
		if ((intptr_t)input->converter == -1)
			return error_set(error, -ENOTSUP,
					 "this system cannot convert %s; save it again as UTF-8",
					 encoding);
		input->encoding = encoding;
	}
	buffer_add(read_target(input), head + mark_size, size - mark_size);
	return finish_read(input, error);
}

void text_input_release(struct text_input *input)
{
	if (input->encoding)
		iconv_close(input->converter);
	buffer_release(&input->raw);
	buffer_release(&input->text);
}

int text_input_need(struct text_input *input, size_t size, struct error *error)
{
	struct buffer *target = read_target(input);

	if (text_input_left(input) >= size || input->ended)
		return 0;
	buffer_drop(&input->text, input->at);
	input->at = 0;
	while (input->text.size < size && !input->ended) {
		ssize_t got = TEMP_FAILURE_RETRY(
			read(input->fd, buffer_reserve(target, READ_SIZE), READ_SIZE));

		if (got < 0)
			return error_set(error, -errno, "%s", strerror(errno));
		target->size += got;
		input->ended = got == 0;

		int r = finish_read(input, error);

		if (r < 0)
			return r;
	}
	return 0;
}

/* Brings the next line into the window, with two more bytes if there are any. */
static int find_line_end(struct text_input *input, size_t *length, struct error *error)
{
	for (*length = 0;;) {
		*length += strcspn(text_input_data(input) + *length, "\r\n");
		if (*length < text_input_left(input) && !text_input_data(input)[*length])
			return TEXT_LINE_ERROR(input, error,
					       "has a NUL byte; the input must be " INPUT_KINDS);
		if (*length > MAX_LINE)
			return TEXT_LINE_ERROR(input, error, "is longer than the limit of %llu MiB",
					       MAX_LINE / MIB);
		if (*length + 2 <= text_input_left(input) || input->ended)
			return 0;

		int r = text_input_need(input, *length + 2, error);

		if (r < 0)
			return r;
	}
}

int text_input_line(struct text_input *input, char **line, struct error *error)
{
	size_t length;
	int r = find_line_end(input, &length, error);

	if (r < 0 || !text_input_left(input))
		return r;

	char *start = text_input_data(input), *end = start + length;

	input->at += length + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
	*end = '\0';
	/* Files that were joined with cat have a mark at each seam. */
	*line = start + text_mark_length(start);
	return 1;
}

int check_memory(const struct profile *profile, size_t more, struct error *error)
{
	if (profile_memory(profile) + more <= DECODER_MAX_MEMORY)
		return 0;
	return error_set(error, -EFBIG, "it needs more than the limit of %llu MiB of memory",
			 DECODER_MAX_MEMORY / MIB);
}
