/*
 * Caches the words of frames for the rest of their request, so that a frame takes one read and not
 * seven. PHP frees a declared function or a method only when the request ends, and may then put
 * another at its address. A request is known by its process and its start, in microseconds.
 */
#pragma once

#include "bpf/runtimes/php/functions.h"
#include "bpf/runtimes/programs.h"

#define PHP_CACHE_BITS 12

/* An entry lasts up to 1 s. Reading the frame again sees to it that the daemon has its blob. */
#define PHP_CACHE_TIME_SHIFT 30

/* All CPUs write here, and `check` shows a torn entry too. */
static struct php_cached_frame {
	__u64 check, word;
} php_frame_cache[1 << PHP_CACHE_BITS];

/* Where the start is not known, an entry serves only this walk. */
INLINE void php_identify_request(struct unwinder *unwinder)
{
	__u64 start = PHP_LAYOUT(unwinder)->request_time
			      ? peek(unwinder, PHP_FILE(unwinder)->addresses[PHP_REQUEST_TIME])
			      : 0;
	__u64 now = bpf_ktime_get_ns();

	PHP_WALK(unwinder)->request = hash_more(hash_more(program_id(unwinder), start),
						start ? now >> PHP_CACHE_TIME_SHIFT : now);
}

INLINE __u64 php_place(const struct unwinder *unwinder, __u64 function, __u64 op)
{
	return hash_more(hash_more(PHP_WALK(unwinder)->request, function), op);
}

/* 0 unless it is cached. */
GLOBAL __u64 php_cached_word(__u64 place)
{
	volatile struct php_cached_frame *entry = &php_frame_cache[place >> (64 - PHP_CACHE_BITS)];
	__u64 word = entry->word;

	return entry->check == hash_more(place, word) ? word : 0;
}

/*
 * For the walk's function. A file's top level, a closure and a trampoline are freed sooner.
 * Closure::call() makes a copy that is not marked as a closure, but it calls that from C.
 */
GLOBAL int php_cache_word(struct unwinder *unwinder, __u64 place, __u64 word, __u64 call_info)
{
	if (!unwinder || unwinder->lane)
		return 0;

	const struct php_callee *function = &PHP_WALK(unwinder)->function;

	if (word >> WORD_INSTRUCTION_BITS && function->type == PHP_USER_FUNCTION &&
	    function->name && !(function->flags & PHP_ACC_TRAMPOLINE) &&
	    !(call_info & (PHP_CALL_TOP | PHP_CALL_CLOSURE)))
		php_frame_cache[place >> (64 - PHP_CACHE_BITS)] =
			(struct php_cached_frame){ hash_more(place, word), word };
	return 0;
}
