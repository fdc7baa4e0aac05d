/* Makes one thinned file out of segments, or out of thinned files (docs/format.md#thinned-files).
 */
#pragma once

#include "daemon/ipc/segment.h"
#include "lib/base/buffer.h"

/* Returns a descriptor or a negative errno. */
typedef int segment_opener(const void *context, const struct segment_id *id);

/*
 * Appends the file's bytes, about `size` of them if it can, and sets its id. The sources are of one
 * boot, and placed. Of a damaged one it takes what can be read. Returns 0 or a negative errno.
 */
int thinned_file_make(const struct segment *sources, size_t count, u64 size,
		      segment_opener *open_source, const void *context, struct segment_id *id,
		      struct buffer *out);
