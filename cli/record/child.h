/* The signals that "record" answers, and the command that it may run. */
#pragma once

#include <signal.h>

#include "lib/base/base.h"

struct child {
	int signals; /* a signalfd */
	sigset_t original_mask;
	pid_t pid;  /* while the command runs */
	int status; /* as a shell would report it, once it has exited */
	int interrupts;
	int gate; /* a socket to the command, while it is held */
	const char *name;
};

#define CHILD_INIT ((struct child){ .signals = -1, .gate = -1 })

/* From now on signals arrive on the descriptor; 0, or a negative errno with the cause logged. */
int child_catch_signals(struct child *child);

/* Forks for a command, which is held before its exec; the same results. */
int child_hold(struct child *child, char **command);

/* Lets it run, with the streams and signals that this program was given; the same results. */
int child_start(struct child *child);

/* Ends a command that is still held, without running it. */
void child_cancel(struct child *child);

/* Waits for a signal and acts on it; true if it is a reason to end the recording. */
bool child_handle_signal(struct child *child);

/* Closes the descriptor. */
void child_release(struct child *child);
