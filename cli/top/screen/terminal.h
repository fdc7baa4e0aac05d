/* Takes the terminal, and gives it back as it was: at the end, on Ctrl-Z and on a signal. */
#pragma once

#include <poll.h>

#include "lib/base/base.h"

#define TERMINAL_SOURCES 2

/* Whether stdout is a terminal that can hold a screen, and has a keyboard. */
bool terminal_is_fit(void);

/* Starts curses; 0, or a negative errno after logging. */
int terminal_open(void);

/* Ends it, if it was started. */
void terminal_close(void);

/* Fills in the TERMINAL_SOURCES descriptors to wait for. */
void terminal_sources(struct pollfd *sources);

/* After that wait: follows a new size, Ctrl-Z and the return from it. False on a hangup. */
bool terminal_work(const struct pollfd *sources);

/* False while this program is in the background, where it must neither draw nor read. */
bool terminal_is_ours(void);

/* The next key: a byte, one of curses' KEY_ codes, or -1 if none is waiting. */
int terminal_key(void);
