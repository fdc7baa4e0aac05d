/* What BPF reads from a process of PHP: the blob of a function, and the runs of a stack. */
#include <string.h>

#include "daemon/runtimes/php/php.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void name_function(struct profile *profile, const u8 *data, size_t size)
{
	CLEANUP(blobs_release) struct blobs blobs;
	struct blob_event event = { .size = MIN(size, BLOB_MAX_SIZE), .key = 1 };
	id_list frames = {};

	blobs_init(&blobs, NULL);
	memcpy(event.bytes, data, event.size);
	blobs_add(&blobs, &event, offsetof(struct blob_event, bytes) + event.size);
	php_add_frames(&(struct naming){ .profile = profile, .blobs = &blobs },
		       event.key << WORD_INSTRUCTION_BITS, &frames);
	free(frames.items);
}

static u32 add_native_frame(struct profile *profile, u8 choice)
{
	static const char *const names[] = { PHP_EVALUATOR_NAME, PHP_CALLER_NAME, "other" };
	struct profile_module module = { .flags = choice & 1 ? MODULE_INTERPRETER : 0 };
	struct profile_function function = {
		.name = profile_add_string(profile, names[choice / 2 % ARRAY_SIZE(names)]),
		.module = profile_add_module(profile, &module),
	};
	struct profile_frame frame = { .function = profile_add_function(profile, &function) };

	return profile_add_frame(profile, &frame);
}

/* Each byte gives a native frame and a run. An outer run must never get an inner frame. */
static void find_anchors(struct profile *profile, const u8 *data, size_t size)
{
	struct raw_stack stack = { .count = MIN(size, WALK_MAX_FRAMES), .end = size % WALK_ENDS };
	u32 frames[WALK_MAX_FRAMES];
	u64 words[WALK_MAX_FRAMES];

	stack.runtime.words = stack.count;
	for (size_t i = 0; i < stack.count; i++) {
		frames[i] = add_native_frame(profile, data[i] & 15);
		words[i] = WORD(WORD_ANCHOR, PHP_RUN_EVALUATED + (data[i] >> 6));
	}
	php_find_anchors(profile, &stack, frames, words);
	for (size_t i = 1; i < stack.count; i++)
		if (MIN(WORD_VALUE(words[i]), stack.count) <
		    MIN(WORD_VALUE(words[i - 1]), stack.count))
			abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();

	name_function(profile, data, size);
	find_anchors(profile, data, size);
	return 0;
}
