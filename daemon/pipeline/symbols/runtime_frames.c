#include "daemon/pipeline/symbols/runtime_frames.h"

void runtime_frames_list(struct runtime_frames *frames, const struct runtimes *runtimes,
			 struct profile *profile, const struct raw_stack *stack, const u64 *words)
{
	id_list *known = &frames->known;
	u32 anchor = stack->count;

	frames->of_stack.count = 0;
	for (size_t i = stack->runtime.words; i--;) {
		u64 word = words[i];

		if (WORD_KIND(word) == WORD_ANCHOR)
			anchor = MIN(anchor, WORD_VALUE(word));
		if (WORD_KIND(word) != WORD_CODE ||
		    (i + 1 < stack->runtime.words && IS_TENTATIVE_ANCHOR(words[i + 1])))
			continue;

		u32 first = id_cache_find(&frames->words, word);
		bool is_final = true;

		if (!first) {
			VECTOR_PUSH(known, 0);
			first = known->count;
			is_final = runtimes_add_frames(runtimes, profile, stack, word, known);
			known->items[first - 1] = known->count - first;
			id_cache_add(&frames->words, word, is_final ? first : 0);
		}
		for (u32 at = first; at < first + known->items[first - 1]; at++)
			VECTOR_PUSH(&frames->of_stack,
				    (struct anchored_frame){ known->items[at], anchor });
		if (!is_final)
			known->count = first - 1;
	}
}

void runtime_frames_release(struct runtime_frames *frames)
{
	id_cache_release(&frames->words);
	free(frames->known.items);
	free(frames->of_stack.items);
}

size_t runtime_frames_memory(const struct runtime_frames *frames)
{
	return id_cache_memory(&frames->words) + frames->known.count * sizeof(u32);
}
