/* For export --follow-waits: the stack of a wait goes on into those of its causes. */
#pragma once

#include "cli/view/view.h"

/*
 * Takes a view before its filters. Each wait in the middle of work becomes one sample for each
 * chain; the samples keep their threads, states and total time.
 */
int follow_stacks(struct view *view);
