/* Gives a frame its word, and caches that by its function and the neighbourhood of its address. */
#pragma once

#include "bpf/runtimes/v8/functions.h"

#define V8_SITE_BITS 12
#define V8_NEIGHBOURHOOD 4096

/* It has the addresses of the code's other parts, and the first instructions. */
#define V8_HASHED_HEADER 128

/* All CPUs write here, and `check` shows a torn entry too. */
static struct v8_site v8_sites[1 << V8_SITE_BITS];

INLINE __u64 v8_site_identity(const struct v8_progress *at)
{
	return hash_more(at->compiled.identity, at->place.address / V8_NEIGHBOURHOOD);
}

INLINE struct v8_site *v8_cached_site(const struct v8_progress *at)
{
	return &v8_sites[v8_site_identity(at) >> (64 - V8_SITE_BITS)];
}

INLINE __u64 v8_site_check(const struct v8_progress *at)
{
	const struct v8_site *site = &at->site;

	return hash_more(hash_more(hash_more(v8_site_identity(at), site->key), site->start),
			 (__u64)site->size << 32 | site->header);
}

/* Tells the instructions at an address from others that their function has had there; never 0. */
GLOBAL __u32 v8_hash_header(struct unwinder *unwinder, __u64 start)
{
	__u64 hash = start;

	if (!unwinder ||
	    !fetch(unwinder, start - v8_layout_of(unwinder)->code.header, V8_HASHED_HEADER))
		return 1;
	for (__u64 i = 1; i < V8_HASHED_HEADER / sizeof(__u64); i++)
		hash = hash_more(hash, ((__u64 *)unwinder->runtime.replay.object)[i]);
	return hash | 1;
}

INLINE __u64 v8_hash_place(const struct script_place *place)
{
	return hash_more(hash_more(hash_seed, place->function), place->address);
}

INLINE struct v8_recent *v8_recent_at(struct v8_walk *walk)
{
	__u64 slot = v8_hash_place(&walk->at.place);

	OPAQUE(slot);
	return &walk->recent[slot % V8_RECENT_PLACES];
}

INLINE int v8_push_frame(struct unwinder *unwinder, __u64 word)
{
	push_word(&unwinder->stack, word);
	push_word(&unwinder->stack, unwinder->runtime.v8.at.anchor);
	unwinder->runtime.v8.at.phase = V8_NEXT_FRAME;
	return 0;
}

/* Ends the work on a frame with its site. If that has no key, the frame gets no word. */
GLOBAL int v8_finish_frame(struct unwinder *unwinder, __u64 is_to_be_cached)
{
	if (!unwinder)
		return 1;

	struct v8_walk *walk = &unwinder->runtime.v8;
	struct v8_progress *at = &walk->at;
	__u64 offset = at->site.header ? at->place.address - at->site.start : 0;
	__u64 word = WORD(WORD_CODE,
			  at->site.key << WORD_INSTRUCTION_BITS | (offset & WORD_NO_INSTRUCTION));

	at->phase = V8_NEXT_FRAME;
	if (!at->site.key || will_replay(unwinder))
		return 0;
	if (is_to_be_cached) {
		at->site.check = v8_site_check(at);
		*v8_cached_site(at) = at->site;
	}
	*v8_recent_at(walk) = (struct v8_recent){ v8_hash_place(&at->place), word };
	return v8_push_frame(unwinder, word);
}

/* The first phase for a frame. Mostly it is the only one. */
GLOBAL int v8_look_up(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	const struct v8_layout *layout = v8_layout_of(unwinder);
	struct v8_progress *at = &unwinder->runtime.v8.at;
	const struct v8_recent *recent = v8_recent_at(&unwinder->runtime.v8);
	const struct v8_site *site = &at->site;

	if (recent->place == v8_hash_place(&at->place))
		return v8_push_frame(unwinder, recent->word);
	at->phase = V8_NEXT_FRAME;
	if (!v8_identify(unwinder, v8_field(unwinder, at->place.function, layout->function_shared)))
		return 0;
	at->compiled.identity = at->naming.identity;
	at->site = *v8_cached_site(at);
	if (site->check == v8_site_check(at) && at->place.address - site->start < site->size &&
	    (!site->header || site->header == v8_hash_header(unwinder, site->start)))
		return v8_finish_frame(unwinder, false);
	if ((__u16)(v8_type_of(unwinder, at->place.function) - layout->function_type) <
	    V8_FUNCTION_TYPES)
		v8_name_and_go_to(at, V8_BEGIN_CODE);
	return 0;
}
