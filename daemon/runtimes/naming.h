/* What a runtime has at hand to name the words of a stack. */
#pragma once

#include "daemon/runtimes/blobs.h"
#include "lib/profile/profile.h"

#define UNKNOWN_NAME "[unknown]"

struct naming {
	struct profile *profile;
	const struct blobs *blobs;
	const struct jvms *jvms;
	const struct runtime_part *process;
};

/* A function of a script, and the line that it is at. All but its kind may be NULL or 0. */
struct script_frame {
	enum function_kind kind;
	const char *name, *file;
	u32 first_line, line;
};

/* Appends such a frame; false if it has no name. */
bool naming_add_frame(const struct naming *naming, const struct script_frame *script,
		      id_list *frames);

/* The bytes of a blob as a string, to be freed; NULL if there is none. */
char *blob_text(const struct blobs *blobs, u64 key);

/* Copies a blob that must have `size` bytes; false, leaving zeros, if there is no such one. */
bool blob_copy(const struct blobs *blobs, u64 key, void *to, size_t size);
