/*
 * What would be written over the screen: this program's messages, and the output of its command
 * and its private daemon. The last lines are kept, and printed when the screen is gone.
 */
#pragma once

#include "lib/base/base.h"

#define LOG_BUFFER_LINES 1000

/* Takes the messages from now on; 0, or a negative errno after logging. */
int log_buffer_open(void);

/* Between these two, a child gets the log buffer for output and no input, in place of the terminal.
 */
void log_buffer_lend_streams(void);
void log_buffer_return_streams(void);

/* The descriptor with the children's output, or -1. */
int log_buffer_source(void);

/* Takes some of that output; false if there was none. */
bool log_buffer_read(void);

/* Takes what is left of it, and no more after that. */
void log_buffer_drain(void);

/* How many lines there have been. The last LOG_BUFFER_LINES of them are kept. */
size_t log_buffer_count(void);

/* One of those, raw. */
const char *log_buffer_line(size_t number);

/* This program's last message, or an empty one, and when it came. */
const char *log_buffer_message(u64 *time_ns);

/* Prints the lines, and from then on each as it comes. */
void log_buffer_close(void);
