/* Messages for people, on stderr, each behind the program's name. */
#pragma once

#include "lib/base/base.h"

/* Prints one line. Control characters in it become spaces, so it may quote untrusted text. */
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, behind "warning: ". */
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same as log_info(); returns `result`, for `return log_error(-EINVAL, ...)`. */
#define log_error(result, ...)                                                                     \
	({                                                                                         \
		int result_ = (result);                                                            \
		log_info(__VA_ARGS__);                                                             \
		result_;                                                                           \
	})

/* Takes a printable line, and what stands before it: nothing, or "warning: ". */
typedef void log_sink(const char *prefix, const char *line);

/* Sends the messages there in place of stderr, or with NULL to stderr again. */
void log_divert(log_sink *sink);

/* Why a library call failed, in words, for its caller to log with the name of the input. */
struct error {
	char text[512];
};

/* Fills in `error`. */
void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Fills in `error` and returns `result`. */
#define error_set(error, result, ...)                                                              \
	({                                                                                         \
		int result_ = (result);                                                            \
		error_format(error, __VA_ARGS__);                                                  \
		result_;                                                                           \
	})
