#include "cli/sources/input/json_stream.h"

#include <errno.h>
#include <string.h>

static void advance(struct text_input *input, size_t size)
{
	const char *data = text_input_data(input);

	for (size_t i = 0; i < size; i++)
		input->line += data[i] == '\n';
	input->at += size;
}

int json_stream_peek(struct text_input *input, struct error *error)
{
	for (;;) {
		int r = text_input_need(input, 1, error);

		if (r < 0 || !text_input_left(input))
			return r;

		u8 byte = *text_input_data(input);

		if (!byte)
			return error_set(error, -EBADMSG, "line %llu has a NUL byte", input->line);
		if (!strchr(" \t\r\n", byte))
			return byte;
		advance(input, 1);
	}
}

int json_stream_take(struct text_input *input, const char *choices, struct error *error)
{
	int byte = json_stream_peek(input, error);

	if (byte < 0)
		return byte;
	if (!byte)
		return error_set(error, -EBADMSG, "the JSON stops early, in line %llu",
				 input->line);
	if (!strchr(choices, byte))
		return error_set(error, -EBADMSG,
				 "line %llu has \"%c\" where JSON needs one of \"%s\"", input->line,
				 byte, choices);
	advance(input, 1);
	return byte;
}

int json_stream_value(struct text_input *input, json_t **value, struct error *error)
{
	json_error_t failure;
	int r = json_stream_peek(input, error);

	/* Twice the need, so that the window moves only now and then. */
	if (r >= 0 && text_input_left(input) < JSON_MAX_VALUE)
		r = text_input_need(input, 2 * JSON_MAX_VALUE, error);
	if (r < 0)
		return r;

	size_t size = MIN(text_input_left(input), JSON_MAX_VALUE);

	*value = json_loadb(text_input_data(input), size,
			    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES,
			    &failure);
	if ((size_t)failure.position >= JSON_MAX_VALUE)
		return error_set(error, -EFBIG,
				 "line %llu has a value longer than the limit of %llu MiB",
				 input->line, JSON_MAX_VALUE / MIB);
	if (!*value)
		return error_set(error, -EBADMSG, "line %llu is not valid JSON: %s",
				 input->line + MAX(failure.line, 1) - 1, failure.text);
	advance(input, MIN((size_t)failure.position, size));
	return 0;
}

int json_stream_list(struct text_input *input, const char *brackets,
		     int (*take_item)(void *context), void *context, struct error *error)
{
	const char opening[] = { brackets[0], '\0' }, after_item[] = { ',', brackets[1], '\0' };
	int r = json_stream_take(input, opening, error);

	if (r < 0 || (r = json_stream_peek(input, error)) < 0)
		return r;
	if (r == brackets[1]) {
		advance(input, 1);
		return 0;
	}
	do {
		if ((r = take_item(context)) < 0)
			return r;
	} while ((r = json_stream_take(input, after_item, error)) == ',');
	return MIN(r, 0);
}
