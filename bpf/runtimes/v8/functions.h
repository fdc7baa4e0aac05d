/*
 * From a JSFunction to the blob with its names. That takes some twenty reads, and the cache leaves
 * two. Each phase is a step of replay.h.
 */
#pragma once

#include "bpf/runtimes/name_cache.h"
#include "bpf/runtimes/v8/strings.h"

INLINE struct v8_recent *v8_recent_at(struct v8_walk *walk)
{
	__u64 slot = hash_more(0, walk->at.function);

	OPAQUE(slot);
	return &walk->recent[slot % V8_RECENT_FUNCTIONS];
}

/* Ends the work on a function. With a key of 0 it gets no word. */
GLOBAL int v8_finish_function(struct unwinder *unwinder, __u64 key)
{
	if (!unwinder)
		return 0;

	struct v8_walk *walk = &unwinder->runtime.v8;

	walk->at.phase = V8_NEXT_FRAME;
	if (!key || will_replay(unwinder))
		return 0;
	*v8_recent_at(walk) = (struct v8_recent){ walk->at.function, key };
	push_word(&unwinder->stack, WORD(WORD_CODE, key << WORD_INSTRUCTION_BITS));
	push_word(&unwinder->stack, walk->at.anchor);
	return 0;
}

/*
 * V8 numbers the scripts of a heap, and the functions of a script. An identity has both numbers, so
 * a function at the address of a dead one has another.
 */
GLOBAL int v8_look_up(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	const struct v8_layout *layout = v8_layout_of(unwinder);
	struct v8_walk *walk = &unwinder->runtime.v8;
	struct v8_progress *at = &walk->at;
	const struct v8_recent *recent = v8_recent_at(walk);

	if (recent->function == at->function)
		return v8_finish_function(unwinder, recent->key);
	at->shared = v8_field(unwinder, at->function, layout->function_shared);
	if (!V8_IS_OBJECT(at->shared) ||
	    !fetch(unwinder, at->shared - V8_TAG, layout->shared_id + sizeof(__u32)))
		return v8_finish_function(unwinder, 0);

	__u64 script = member(unwinder, layout->shared_script);

	if (script != at->script)
		at->script_id = v8_field(unwinder, script, V8_SCRIPT_ID);
	at->script = script;
	at->identity = hash_more(hash_more(walk->thread, at->shared), script);
	at->identity = hash_more(at->identity, member(unwinder, layout->shared_name));
	at->identity =
		hash_more(at->identity, at->script_id ^ (__u32)member(unwinder, layout->shared_id));

	__u64 key = cached_name(at->identity);

	if (key)
		return v8_finish_function(unwinder, key);
	at->phase = V8_DESCRIBE;
	return 0;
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
	struct v8_progress *at = &unwinder->runtime.v8.at;
	__u16 script_type = v8_layout_of(unwinder)->script_type;
	__u64 script = at->script;

	/* Up to V8 11, a debugger or coverage puts a DebugInfo in between, which has no number. */
	if (v8_type_of(unwinder, script) != script_type) {
		script = v8_field(unwinder, script, V8_DEBUG_INFO_SCRIPT);
		if (v8_type_of(unwinder, script) != script_type)
			return 0;
		at->identity = 0;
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
	__u16 kind = v8_type_of(unwinder, at->function) - layout->function_type;

	if (kind >= V8_FUNCTION_TYPES || v8_type_of(unwinder, at->shared) != layout->shared_type)
		return v8_finish_function(unwinder, 0);

	__u64 name = v8_field(unwinder, at->shared, layout->shared_name);

	at->form = v8_type_of(unwinder, name) == layout->scope_type ? V8_FROM_SCRIPT : V8_BUILTIN;
	if (at->form == V8_FROM_SCRIPT)
		name = v8_name_in_scope(unwinder, name);
	at->size = at->parts = 0;
	at->strings[0] = name;
	at->pending = !!name;
	v8_add_string(at, V8_BREAK);
	v8_add_string(at, v8_path(unwinder));
	at->phase = V8_SPELL;
	return 0;
}

GLOBAL int v8_spell(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	const struct v8_progress *at = &unwinder->runtime.v8.at;
	struct blob_event *blob = &unwinder->runtime.blob;

	if (at->pending)
		return v8_spell_part(unwinder) ? 0 : v8_finish_function(unwinder, 0);
	publish_blob(blob, at->size, at->form);
	if (at->identity && blob->key)
		cache_name(at->identity, blob->key);
	return v8_finish_function(unwinder, blob->key);
}
