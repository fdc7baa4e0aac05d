/* Tells by its name that a file may hold a runtime, so that it is read before a sample needs it. */
#pragma once

#include <linux/types.h>

#define NAME_HINT_SIZE 16

/* Whether a word of text begins with a prefix of up to 8 bytes. */
#define HAS_PREFIX(word, prefix)                                                                   \
	({                                                                                         \
		__u64 wanted_ = 0;                                                                 \
		__builtin_memcpy(&wanted_, prefix, sizeof(prefix) - 1);                            \
		((word) ^ wanted_) << (72 - 8 * sizeof(prefix)) == 0;                              \
	})

/* It takes NAME_HINT_SIZE bytes of the name. What the file holds is told from its symbols. */
static inline __attribute__((always_inline)) int is_named_like_interpreter(const __u64 *name)
{
	__u64 word = HAS_PREFIX(name[0], "lib") ? name[0] >> 24 | name[1] << 40 : name[0];

	return HAS_PREFIX(word, "python") || HAS_PREFIX(word, "jvm") || HAS_PREFIX(word, "node") ||
	       HAS_PREFIX(word, "php") || HAS_PREFIX(word, "ruby");
}
