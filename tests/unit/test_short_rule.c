#include <string.h>

#include "bpf/shared/unwind.h"
#include "tests/unit/unit.h"

#define UNWIND_FUNCTION static

struct unwinder {
	struct unwind_state state;
};

/* Memory that is made up from its address. Some of it cannot be read, and some is zero. */
static bool unwind_read(UNUSED struct unwinder *unwinder, u64 address, u64 *word)
{
	u64 seed = address;

	*word = random_below(&seed, 20) ? random_next(&seed) : 0;
	return random_below(&seed, 20);
}

static const union unwind_cell *unwind_cell(const void *arena, u32 number)
{
	return (const union unwind_cell *)arena + number;
}

#include "bpf/shared/quick_step.h"

/* Mostly `usual`, and now and then anything below `limit`. */
static u64 mostly(u64 *seed, u64 usual, u64 limit)
{
	return random_below(seed, 30) ? usual : random_below(seed, limit);
}

static struct unwind_rule random_rule(u64 *seed)
{
	struct unwind_rule rule = {
		.kind = mostly(seed, RULE_OFFSET, RULE_UNSUPPORTED + 1),
		.cfa_register = mostly(seed, random_below(seed, 2) ? GPR_SP : GPR_FP, GPR_COUNT),
		.cfa_offset = (s32)mostly(seed, random_below(seed, 70000) * 8, UINT32_MAX),
	};
	s64 return_offset = -8 * (s64)random_below(seed, 4000);

	for (int slot = 0; slot < SLOT_COUNT; slot++) {
		bool is_saved = slot == SLOT_RETURN || (slot != SLOT_SP && random_below(seed, 2));
		s64 distance = slot == SLOT_RETURN ? 0 : 8 * ((s64)random_below(seed, 35) - 17);

		rule.place[slot] = mostly(seed, is_saved ? PLACE_AT_CFA : PLACE_SAME, 4);
		rule.offset[slot] = (s16)mostly(seed, return_offset + distance, UINT16_MAX);
	}
	return rule;
}

static struct unwinder random_unwinder(u64 *seed)
{
	struct unwinder unwinder = { { .pc = random_next(seed),
				       .chained = random_below(seed, 2) } };
	struct unwind_state *state = &unwinder.state;

	for (int reg = 0; reg < GPR_COUNT; reg++)
		state->registers[reg] = random_next(seed);
	state->known = (random_next(seed) & GPR_ALL) | 1U << GPR_SP;
	state->in_memory = random_next(seed) & state->known & ~(1U << GPR_SP);
	return unwinder;
}

TEST(test_a_short_step_is_the_full_step)
{
	u64 seed = 1;
	int ends[WALK_ENDS] = {};

	for (int trial = 0; trial < 200000; trial++) {
		struct unwind_rule rule = random_rule(&seed);
		struct unwinder full = random_unwinder(&seed), quick = full;
		u64 shortened = shorten_rule(&rule);

		if (!short_rule_serves(&quick.state, shortened))
			continue;

		int end = unwind_step(&full, &rule);

		assert_int_equal(short_step(&quick, shortened), end);
		if (end == WALK_GOES_ON)
			assert_memory_equal(&quick.state, &full.state, sizeof(full.state));
		ends[end]++;
	}
	assert_true(ends[WALK_GOES_ON] > 10000);
	assert_true(ends[WALK_NO_KNOWN_START] && ends[WALK_BAD_ADDRESS]);
	assert_true(ends[WALK_WHOLE] && ends[WALK_LOST_REGISTER] && ends[WALK_UNREADABLE_STACK]);
}

/* Takes the same steps in both ways until one ends; returns how many they were. */
static int compare_walks(u64 *seed)
{
	struct unwinder full = random_unwinder(seed);

	full.state.known = GPR_ALL;
	full.state.in_memory = full.state.chained = 0;

	struct unwinder untouched = full;
	struct quick_state quick = quick_state_of(&full.state);

	for (int steps = 0;;) {
		struct unwind_rule rule = random_rule(seed);
		u64 shortened = shorten_rule(&rule);

		if (shortened == SHORT_NONE || shortened == SHORT_OUTERMOST)
			continue;

		bool goes_on = quick_step(&untouched, &quick, shortened);

		assert_int_equal(goes_on, unwind_step(&full, &rule) == WALK_GOES_ON);
		if (!goes_on)
			return steps;
		assert_int_equal(quick.address, unwind_address(&full.state));
		assert_int_equal(quick.sp, full.state.registers[GPR_SP]);
		steps++;
	}
}

TEST(test_a_quick_walk_is_the_full_walk)
{
	u64 seed = 2;
	int longest = 0;

	for (int trial = 0; trial < 10000; trial++) {
		int steps = compare_walks(&seed);

		longest = MAX(longest, steps);
	}
	assert_true(longest > 40);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_a_short_step_is_the_full_step),
					    cmocka_unit_test(test_a_quick_walk_is_the_full_walk) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
