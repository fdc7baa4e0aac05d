/* A window on untrusted text, which it gives as UTF-8 however it was saved. */
#pragma once

#include <iconv.h>

#include "lib/base/buffer.h"
#include "lib/base/log.h"
#include "lib/profile/profile.h"

struct text_input {
	int fd;
	const char *encoding; /* NULL for UTF-8 */
	iconv_t converter;
	struct buffer raw; /* not yet converted */
	struct buffer text;
	size_t at; /* the first unread byte of `text` */
	bool ended;
	u64 line; /* the one that `at` is in; kept by the reader */
};

/* Starts on `fd`, whose first bytes are at `head`; skips a byte order mark. 0 or -errno. */
int text_input_open(struct text_input *input, int fd, const u8 *head, size_t size,
		    struct error *error);

/* Frees the window; all zero is a closed one. */
void text_input_release(struct text_input *input);

/* Reads until `size` bytes are unread or the input has ended, which may move them. 0 or -errno. */
int text_input_need(struct text_input *input, size_t size, struct error *error);

/*
 * Takes the next line, which ends at LF, CRLF or CR, and may be changed in place. Returns 1, 0 at
 * the end, or a negative errno.
 */
int text_input_line(struct text_input *input, char **line, struct error *error);

#define TEXT_LINE_ERROR(input, error, format, ...)                                                 \
	error_set(error, -EBADMSG, "line %llu " format, (input)->line, ##__VA_ARGS__)

/* What -i reads, for messages. */
#define INPUT_KINDS "a recording, thprof's JSON, the text of \"perf script\" or folded text"

/* The unread bytes. A NUL follows them, and may be among them. */
static inline char *text_input_data(const struct text_input *input)
{
	return (char *)input->text.data + input->at;
}

static inline size_t text_input_left(const struct text_input *input)
{
	return input->text.size - input->at;
}

/* Fails with -EFBIG if the profile and `more` bytes take more memory than a recording may. */
int check_memory(const struct profile *profile, size_t more, struct error *error);

/* The readers. Each returns 0 or a negative errno. */
int read_folded(struct text_input *input, struct profile *profile, struct error *error);
int read_json(struct text_input *input, struct profile *profile, struct error *error);
int read_perf_script(struct text_input *input, const char *event, struct profile *profile,
		     struct error *error);

/* Whether text that begins so is for the last of them. */
bool is_perf_script(const char *text);

/* The number of the first line that begins one of perf's samples, or 0. */
u64 find_perf_script(const char *text);
