/* What the daemon reads of Ruby: its file, the blob of a function, and the runs of a stack. */
#include <string.h>

#include "daemon/runtimes/ruby/ruby.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void identify(const u8 *data, size_t size)
{
	CLEANUP(elf_file_freep) struct elf_file *file = elf_file_from_memory(data, size);
	struct binary binary = {};

	if (file && file->code.count)
		ruby_runtime.recognise(file, &binary);
}

static void name_function(struct profile *profile, const u8 *data, size_t size)
{
	CLEANUP(blobs_release) struct blobs blobs;
	struct blob_event event = { .size = MIN(size, BLOB_MAX_SIZE), .form = size % 2, .key = 1 };
	id_list frames = {};

	blobs_init(&blobs, NULL);
	memcpy(event.bytes, data, event.size);
	blobs_add(&blobs, &event, offsetof(struct blob_event, bytes) + event.size);
	ruby_add_frames(&(struct naming){ .profile = profile, .blobs = &blobs },
			event.key << WORD_INSTRUCTION_BITS, &frames);
	free(frames.items);
}

/* Each byte gives a native frame and an anchor, and each anchor must come out as a frame's. */
static void find_anchors(struct profile *profile, const u8 *data, size_t size)
{
	struct raw_stack stack = { .count = MIN(size, WALK_MAX_FRAMES), .end = size % 4 };
	u32 frames[WALK_MAX_FRAMES];
	u64 words[WALK_MAX_FRAMES];

	stack.runtime.words = stack.count;
	stack.runtime.flags = size % 3 ? 0 : RUNTIME_TOO_DEEP;
	for (size_t i = 0; i < stack.count; i++) {
		struct profile_module module = { .flags = data[i] & 1 ? MODULE_INTERPRETER : 0 };
		struct profile_function function = {
			.name = profile_add_string(profile, data[i] & 2 ? RUBY_EVALUATOR : "other"),
			.module = profile_add_module(profile, &module),
		};
		struct profile_frame frame = { .function =
						       profile_add_function(profile, &function) };

		frames[i] = profile_add_frame(profile, &frame);
		words[i] = WORD(WORD_ANCHOR, RUBY_AT_ENTRY + (data[i] >> 6));
	}
	ruby_find_anchors(profile, &stack, frames, words);
	for (size_t i = 0; i < stack.count; i++)
		if (WORD_VALUE(words[i]) > stack.count)
			abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();

	identify(data, size);
	name_function(profile, data, size);
	find_anchors(profile, data, size);
	return 0;
}
