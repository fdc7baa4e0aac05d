/* How a process is shown if it has titles: its command lines, of which it may have had many. */
#pragma once

#include "cli/view/view.h"

/* Sets each thread's `main_title`, by the samples that the view has now. */
void titles_choose(struct view *view);

/* A string of the profile for showing a title: a very long one loses its middle. */
u32 title_shortened(struct profile *profile, u32 title);

/* A thread's process for a row that is about its whole life: its main title, or else its name. */
const char *shown_process(const struct view *view, u32 thread);

/* The same with the title of this entry's own time, if it has samples. */
const char *shown_process_then(const struct view *view, u32 thread);
