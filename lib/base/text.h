/* Untrusted text: names of threads, functions and files are any bytes but NUL. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/cursor.h"

#define TEXT_REPLACEMENT 0xfffdU

/*
 * Decodes the character at `text` and returns its length, at least 1. A byte that starts no valid
 * UTF-8 sequence gives TEXT_REPLACEMENT and the length 1.
 */
size_t text_decode(const char *text, u32 *character);

/* Appends a character in UTF-8, or TEXT_REPLACEMENT for a number that is none. */
void text_add_character(struct buffer *text, u32 character);

/* Whether a terminal, or a reader that splits lines, would act on the character. */
bool text_is_control(u32 character);

/* In place: a control character becomes a space, an invalid byte a question mark. */
void text_make_printable(char *text);

/* A copy, to be freed, in which each invalid byte is U+FFFD and all else is kept. */
char *text_to_utf8(const char *text);

/* UTF-8, to be freed, for units of UTF-16 with `width` bytes each. With 1, that is Latin-1. */
char *text_from_utf16(struct cursor in, size_t width);

/* A copy, to be freed, with a star for each run of digits. */
char *text_fold_numbers(const char *text);

/* Whether `text` begins with `prefix`. */
bool text_starts_with(const char *text, const char *prefix);

/* Whether `text` ends with `suffix`. */
bool text_ends_with(const char *text, const char *suffix);

/* Whether `text` matches any of the globs, up to a NULL. */
bool text_matches_any(const char *text, const char *const *globs);

/* The length of the byte order mark that some editors put before UTF-8, or 0. */
size_t text_mark_length(const char *text);

/* What follows the last slash of `path`, or all of it. */
const char *text_basename(const char *path);
