#pragma once
/* The path in a file event. BPF writes its components from the last to the first. */

#include <limits.h>

#include "bpf/shared/events.h"
#include "lib/base/base.h"

/* Puts together the first `size` bytes of an event's path parts. */
void file_event_path(const struct file_event *event, size_t size, char path[PATH_MAX]);
