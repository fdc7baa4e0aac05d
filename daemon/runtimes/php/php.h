/* PHP: knows an interpreter by its file, and names and places the frames that BPF has read in it.
 */
#pragma once

#include "bpf/shared/php.h"
#include "daemon/runtimes/runtime.h"

#define PHP_EVALUATOR_NAME "execute_ex"
#define PHP_CALLER_NAME "zend_call_function"

struct php_version {
	u32 api; /* ZEND_MODULE_API_NO, which changes whenever a layout does */
	struct php_layout layout;
};

/* The row of opcache.so, which has the helpers of compiled code. From 8.5 on it is built in. */
extern const struct runtime php_opcache_runtime;

/* These are members of the rows: see struct runtime. */
void php_identify(const struct elf_file *file, struct binary *binary);
void php_identify_opcache(const struct elf_file *file, struct binary *binary);
bool php_add_frames(const struct naming *naming, u64 word, id_list *frames);
void php_find_anchors(const struct profile *profile, const struct raw_stack *stack,
		      const u32 *frames, u64 *words);
