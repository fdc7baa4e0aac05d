/* How a process is shown if it has titles: its command lines, of which it may have had many. */
#pragma once

#include "cli/view/view.h"

/* Takes the titles from the threads. The entries of a thread that differed only in those stay. */
void titles_drop(struct profile *profile);

/* Sets each thread's `main_title`, by the samples that the view has now, and the titles' labels. */
void titles_choose(struct view *view);

/* A thread's title for showing. A very long one is cut, but not so that it reads like another. */
const char *title_shortened(const struct view *view, u32 title);

/* A thread's process for a row that is about its whole life: its main title, or else its name. */
const char *shown_process(const struct view *view, u32 thread);

/*
 * The same, but unless `is_main` with the title of this entry's own time, if it has samples. With
 * `is_pool`, the numbers in a title are folded.
 */
const char *shown_process_as(const struct view *view, u32 thread, bool is_main, bool is_pool);
