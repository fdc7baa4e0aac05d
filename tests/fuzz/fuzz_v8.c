/* The blobs of JavaScript: the input is at once names, optimised code and its positions. */
#include <string.h>

#include "bpf/shared/v8.h"
#include "daemon/runtimes/v8/v8.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(blobs_release) struct blobs blobs;
	struct blob_event event = { .size = MIN(size, BLOB_MAX_SIZE) };
	id_list frames = {};

	blobs_init(&blobs, NULL);
	memcpy(event.bytes, data, event.size);
	for (event.key = 0; event.key <= V8_OPTIMISED; event.key++) {
		event.form = event.key;
		blobs_add(&blobs, &event, offsetof(struct blob_event, bytes) + event.size);
		frames.count = 0;
		v8_add_frames(&(struct naming){ .profile = profile, .blobs = &blobs },
			      event.key << WORD_INSTRUCTION_BITS | size % WORD_NO_INSTRUCTION,
			      &frames);
		if (!frames.count || frames.count > 1 + V8_MAX_INLININGS)
			abort();
	}
	free(frames.items);
	return 0;
}
