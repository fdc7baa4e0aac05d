/*
 * Caches what has been read for the rest of its request, so that a frame takes one read or three,
 * and not seven. PHP frees declared functions, classes and interned strings only when the request
 * ends, and may then put others at their addresses. A request is known by its start, in
 * microseconds.
 */
#pragma once

#include "bpf/runtimes/name_cache.h"
#include "bpf/runtimes/php/functions.h"

/* Where the start is not known, an entry serves only this walk. */
INLINE void php_identify_request(struct unwinder *unwinder)
{
	__u64 start = PHP_LAYOUT(unwinder)->request_time
			      ? peek(unwinder, PHP_FILE(unwinder)->addresses[PHP_REQUEST_TIME])
			      : 0;

	PHP_WALK(unwinder)->request =
		hash_more(name_cache_seed(unwinder), start ?: bpf_ktime_get_ns());
}

/* For the word of the walk's call. */
INLINE __u64 php_call_identity(const struct php_walk *walk)
{
	return hash_more(hash_more(walk->request, walk->call.function), walk->call.op);
}

/* For the key of the walk's function, which may be a copy that is soon freed. */
INLINE __u64 php_function_identity(const struct php_walk *walk)
{
	const struct php_callee *function = &walk->function;
	__u64 identity = hash_more(hash_more(walk->request, function->first_line), function->file);

	return hash_more(hash_more(identity, function->class), function->name);
}

/* The walk of another task caches nothing, since that may have woken up and moved on. */
GLOBAL int php_cache(struct unwinder *unwinder, __u64 identity, __u64 value)
{
	if (unwinder && !unwinder->lane)
		cache_name(identity, value);
	return 0;
}

/* Nor does it use the cache: a step that is replayed must make the same reads each time. */
GLOBAL __u64 php_cached(struct unwinder *unwinder, __u64 identity)
{
	return unwinder && !unwinder->lane ? cached_name(identity) : 0;
}

/* The key of the blob of the walk's function, or 0. */
INLINE __u64 php_key(struct unwinder *unwinder)
{
	struct php_walk *walk = PHP_WALK(unwinder);
	struct php_function *header = php_blob_header(unwinder);
	struct blob_event *blob = &unwinder->runtime.blob;
	__u64 identity = php_function_identity(walk), key = php_cached(unwinder, identity);

	if (key || !php_set_texts(unwinder))
		return key;
	header->first_line = walk->function.first_line;
	publish_blob(blob, header->starts[PHP_TEXTS], 0);
	if (!walk->passing_texts)
		php_cache(unwinder, identity, blob->key);
	return blob->key;
}

/*
 * A file's top level, a closure and a trampoline are freed before their request ends.
 * Closure::call() makes a copy that is not marked as a closure, but it calls that from C.
 */
INLINE bool php_calls_declared_function(const struct php_walk *walk)
{
	return walk->function.type == PHP_USER_FUNCTION && walk->function.name &&
	       !(walk->function.flags & PHP_ACC_TRAMPOLINE) &&
	       !(walk->call.info & (PHP_CALL_TOP | PHP_CALL_CLOSURE));
}

/* The WORD_CODE of the walk's call, whose function has been read. */
INLINE __u64 php_word(struct unwinder *unwinder)
{
	struct php_walk *walk = PHP_WALK(unwinder);
	__u64 key = walk->function.type ? php_key(unwinder) : 0, op = walk->call.op;

	if (!key)
		return WORD(WORD_CODE, 0);

	__u32 line = php_has_op(&walk->function, op) ? peek(unwinder, op + PHP_OP_LINE) : 0;
	__u64 word = WORD(WORD_CODE,
			  key << WORD_INSTRUCTION_BITS | (line <= WORD_NO_INSTRUCTION ? line : 0));

	if (php_calls_declared_function(walk))
		php_cache(unwinder, php_call_identity(walk), word);
	return word;
}
