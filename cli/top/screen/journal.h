/*
 * What would be written over the screen: this program's messages, and the output of its command
 * and its private daemon. The last lines are kept, and printed when the screen is gone.
 */
#pragma once

#include "lib/base/base.h"

#define JOURNAL_LINES 1000

/* Takes the messages from now on; 0, or a negative errno after logging. */
int journal_open(void);

/* Between these two, a child gets the journal for output and no input, in place of the terminal. */
void journal_lend_streams(void);
void journal_return_streams(void);

/* The descriptor with the children's output, or -1. */
int journal_source(void);

/* Takes some of that output; false if there was none. */
bool journal_read(void);

/* Takes what is left of it, and no more after that. */
void journal_drain(void);

/* How many lines there have been. The last JOURNAL_LINES of them are kept. */
size_t journal_count(void);

/* One of those, raw. */
const char *journal_line(size_t number);

/* This program's last message, or an empty one, and when it came. */
const char *journal_message(u64 *time_ns);

/* Prints the lines, and from then on each as it comes. */
void journal_close(void);
