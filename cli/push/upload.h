/* One profile of one service, encoded and ready to be sent. */
#pragma once

#include "lib/base/buffer.h"

struct upload {
	char *service, *host;
	u64 from_ns, until_ns, period_ns;
	u64 samples;
	u64 plain_size;
	struct buffer pprof; /* gzipped */
};

/* The profiles of one request. All zero is an empty one. */
struct upload_group {
	struct upload *items;
	size_t count, capacity;
	u64 plain_size;
};

/* Frees what it holds. */
void upload_release(struct upload *upload);

/* Moves `upload` in, unless the group has others and would grow past `max_size`. */
bool upload_group_take(struct upload_group *group, struct upload *upload, u64 max_size);

/* Frees its profiles. */
void upload_group_release(struct upload_group *group);
