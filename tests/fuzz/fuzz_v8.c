/* The blob with the names of a JavaScript function. */
#include <string.h>

#include "daemon/runtimes/v8/v8.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(blobs_release) struct blobs blobs;
	struct blob_event event = { .key = 1, .size = MIN(size, BLOB_MAX_SIZE) };
	id_list frames = {};

	blobs_init(&blobs, NULL);
	memcpy(event.bytes, data, event.size);
	blobs_add(&blobs, &event, offsetof(struct blob_event, bytes) + event.size);
	v8_add_frames(&(struct naming){ .profile = profile, .blobs = &blobs },
		      event.key << WORD_INSTRUCTION_BITS, &frames);
	if (frames.count != 1)
		abort();
	free(frames.items);
	return 0;
}
