/*
 * From a SharedFunctionInfo to the blob with its names. That takes some twenty reads, and the cache
 * leaves one. Each phase is a step of replay.h.
 */
#pragma once

#include "bpf/runtimes/name_cache.h"
#include "bpf/runtimes/v8/strings.h"

/*
 * Begins the work on one; false if it cannot be read. V8 numbers the scripts of a heap, and the
 * functions of a script. An identity has both numbers, so a function at the address of a dead one
 * has another.
 */
GLOBAL int v8_identify(struct unwinder *unwinder, __u64 shared)
{
	if (!unwinder)
		return false;

	const struct v8_layout *layout = v8_layout_of(unwinder);
	struct v8_naming *naming = &unwinder->runtime.v8.at.naming;

	if (!V8_IS_OBJECT(shared) ||
	    !fetch(unwinder, shared - V8_TAG, layout->shared_id + sizeof(__u32)))
		return false;

	__u64 script = member(unwinder, layout->shared_script);
	__u64 identity = hash_more(hash_more(unwinder->runtime.v8.thread, shared), script);

	if (script != naming->script)
		naming->script_id = v8_field(unwinder, script, V8_SCRIPT_ID);
	naming->script = script;
	naming->shared = shared;
	identity = hash_more(identity, member(unwinder, layout->shared_name));
	naming->identity =
		hash_more(identity, naming->script_id ^ (__u32)member(unwinder, layout->shared_id));
	return true;
}

/* After that: goes on to a phase once the naming has its key. */
INLINE void v8_name_and_go_to(struct v8_progress *at, __u32 phase)
{
	at->naming.key = cached_name(at->naming.identity);
	at->naming.next_phase = phase;
	at->phase = at->naming.key ? phase : V8_DESCRIBE;
}

/* The string with a function's own name, or else the inferred one; or 0. */
INLINE __u64 v8_name_in_scope(struct unwinder *unwinder, __u64 scope)
{
	__u64 locals = V8_SMI(v8_field(unwinder, scope, V8_SCOPE_LOCAL_COUNT));
	__u64 slots = locals + (locals < V8_SCOPE_HASHED_LOCALS ? locals : 1);
	__u64 offset = v8_layout_of(unwinder)->scope_locals + slots * sizeof(__u64);
	__u64 name = v8_field(unwinder, scope, offset);

	if (v8_type_of(unwinder, name) < V8_STRING_TYPES && v8_length(unwinder, name))
		return name;
	name = v8_field(unwinder, scope, offset + V8_SCOPE_INFERRED_NAME);
	return v8_type_of(unwinder, name) < V8_STRING_TYPES ? name : 0;
}

/* The string with the path of the function's script, or 0: a builtin has none, nor has an eval. */
INLINE __u64 v8_path(struct unwinder *unwinder)
{
	struct v8_naming *naming = &unwinder->runtime.v8.at.naming;
	__u16 script_type = v8_layout_of(unwinder)->script_type;
	__u64 script = naming->script;

	/* Up to V8 11, a debugger or coverage puts a DebugInfo in between, which has no number. */
	if (v8_type_of(unwinder, script) != script_type) {
		script = v8_field(unwinder, script, V8_DEBUG_INFO_SCRIPT);
		if (v8_type_of(unwinder, script) != script_type)
			return 0;
		naming->identity = 0;
	}

	__u64 path = v8_field(unwinder, script, V8_SCRIPT_NAME);

	return v8_type_of(unwinder, path) < V8_STRING_TYPES ? path : 0;
}

GLOBAL int v8_describe(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	const struct v8_layout *layout = v8_layout_of(unwinder);
	struct v8_progress *at = &unwinder->runtime.v8.at;
	struct v8_naming *naming = &at->naming;

	at->phase = naming->next_phase;
	if (v8_type_of(unwinder, naming->shared) != layout->shared_type)
		return 0;

	__u64 name = v8_field(unwinder, naming->shared, layout->shared_name);

	naming->form =
		v8_type_of(unwinder, name) == layout->scope_type ? V8_FROM_SCRIPT : V8_BUILTIN;
	if (naming->form == V8_FROM_SCRIPT)
		name = v8_name_in_scope(unwinder, name);
	at->size = naming->parts = 0;
	naming->strings[0] = name;
	naming->pending = !!name;
	v8_add_string(naming, V8_BREAK);
	v8_add_string(naming, v8_path(unwinder));
	at->phase = V8_SPELL;
	return 0;
}

GLOBAL int v8_spell(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	struct v8_progress *at = &unwinder->runtime.v8.at;
	struct v8_naming *naming = &at->naming;

	if (naming->pending) {
		if (!v8_spell_part(unwinder))
			at->phase = naming->next_phase;
		return 0;
	}
	publish_blob(&unwinder->runtime.blob, at->size, naming->form);
	naming->key = unwinder->runtime.blob.key;
	if (naming->identity && naming->key)
		cache_name(naming->identity, naming->key);
	at->phase = naming->next_phase;
	return 0;
}
