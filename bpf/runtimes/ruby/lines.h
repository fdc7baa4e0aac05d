/* Finds the line of an instruction. An iseq has the rank of each in a succinct bit vector. */
#pragma once

#include "bpf/runtimes/ruby/objects.h"

/* The first ranks are stored as they are, several to a word. */
#define RUBY_PLAIN_RANKS 54
#define RUBY_RANKS_PER_WORD 9
#define RUBY_PLAIN_RANK_BITS 7

/* The rest are in blocks: the rank at the start, those of all words but the first, and the bits. */
#define RUBY_BLOCK_BITS 512
#define RUBY_BLOCK_WORD_RANKS 8
#define RUBY_BLOCK_WORDS 16
#define RUBY_BLOCK_SIZE 80
#define RUBY_WORD_RANK_BITS 9

INLINE __u64 ruby_rank(struct unwinder *unwinder, __u64 index, __u64 position)
{
	if (position < RUBY_PLAIN_RANKS)
		return (peek(unwinder, index + position / RUBY_RANKS_PER_WORD * sizeof(__u64)) >>
			position % RUBY_RANKS_PER_WORD * RUBY_PLAIN_RANK_BITS) %
		       (1 << RUBY_PLAIN_RANK_BITS);
	position -= RUBY_PLAIN_RANKS;
	index += RUBY_PLAIN_RANKS / RUBY_RANKS_PER_WORD * sizeof(__u64);
	if (!fetch(unwinder, index + position / RUBY_BLOCK_BITS * RUBY_BLOCK_SIZE, RUBY_BLOCK_SIZE))
		return 0;

	__u64 word = position % RUBY_BLOCK_BITS / 64;
	__u64 bits = member(unwinder, RUBY_BLOCK_WORDS + word * sizeof(__u64));
	__u64 before =
		word ? member(unwinder, RUBY_BLOCK_WORD_RANKS) >> (word - 1) * RUBY_WORD_RANK_BITS
		     : 0;

	return (__u32)member(unwinder, 0) + before % (1 << RUBY_WORD_RANK_BITS) +
	       __builtin_popcountll(bits << (63 - position % 64));
}

/* For a word of the code of the body that has just been fetched; 0 if there is none. */
GLOBAL __u64 ruby_line(struct unwinder *unwinder, __u64 position)
{
	if (!unwinder)
		return 0;

	__u64 table = RUBY_OF(unwinder)->layout.body_lines, entries = member(unwinder, table);
	__u32 count = member(unwinder, table + RUBY_LINES_COUNT);
	__u64 rank = count > 1 ? ruby_rank(unwinder, member(unwinder, table + RUBY_LINES_INDEX),
					   position)
			       : 1;
	__u32 line =
		rank - 1 < count ? peek(unwinder, entries + (rank - 1) * RUBY_LINE_ENTRY_SIZE) : 0;

	return line < WORD_NO_INSTRUCTION ? line : 0;
}
