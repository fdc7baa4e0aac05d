/* The titles that BPF has announced, and each process's latest, in bounded memory. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/base/base.h"

struct titles;

/* An empty registry beside BPF's `title_map`. */
struct titles *titles_new(u64 *title_map);

/* Frees a registry, or NULL. */
void titles_free(struct titles *titles);

/* Takes in an event of `size` bytes. */
void titles_add(struct titles *titles, const struct title_event *event, size_t size);

/*
 * A stamp for the latest title of a task's process, or 0. A title that was read under another
 * owner or another name does not count: the task's user may have had no right to it.
 */
u32 titles_latest(const struct titles *titles, const struct task_id *task);

/* The title with a stamp, until the next is added; NULL if it has been forgotten. */
const char *titles_text(const struct titles *titles, u32 stamp);
