/* The blobs that BPF reads from a Python process: as a string, and as a table of lines. */
#include <string.h>

#include "daemon/runtimes/python/python.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(blobs_release) struct blobs blobs;
	struct blob_event event = { .size = MIN(size, BLOB_MAX_SIZE) };
	struct naming naming = { .profile = profile, .blobs = &blobs };
	id_list frames = {};

	blobs_init(&blobs, NULL);
	memcpy(event.bytes, data, event.size);
	for (event.key = 1; event.key <= 4; event.key++) {
		struct python_code code = { .minor = 8 + event.key };

		event.form = event.key;
		blobs_add(&blobs, &event, offsetof(struct blob_event, bytes) + event.size);
		free(python_decode_string(&blobs, event.key));
		python_add_frames(&naming, event.key << WORD_INSTRUCTION_BITS, &frames);
		python_line(&code, cursor_on(data, size), size);
	}
	free(frames.items);
	return 0;
}
