/* The error rates of "outliers", in seeded trials on simulated workers. */
#include "tests/unit/unit.h"

#include <math.h>

#include "cli/analysis/outliers.h"
#include "cli/analysis/statistics.h"

#define TRIALS 100
#define WORKERS 8
#define FUNCTIONS 40
/* Ten seconds at the default rate. */
#define SAMPLES 1990

struct trial {
	u32 samples;
	double spread; /* each worker's costs differ by up to this part */
	u32 extra_function;
	double extra; /* the part more that the first worker does, all in that function */
};

static u32 add_call(struct profile *profile, u32 parent, const char *name)
{
	struct profile_function function = { .name = profile_add_string(profile, name) };
	struct profile_frame frame = { .function = profile_add_function(profile, &function) };

	return profile_add_stack(profile, parent, profile_add_frame(profile, &frame));
}

/* The costs fall off as 1/n, so the first function has 23%. One more has no cost of its own. */
static void add_worker(struct profile *profile, const struct trial *trial, const u32 *stacks,
		       u32 tid, unsigned short *seed)
{
	u32 thread = profile_add_thread(profile, &(struct profile_thread){ .pid = 1, .tid = tid });
	double costs[FUNCTIONS + 1] = {}, total = 0, extra = tid == 1 ? trial->extra : 0;
	u32 counts[FUNCTIONS + 1] = {};

	for (int i = 0; i < FUNCTIONS; i++)
		total += costs[i] = (1 + trial->spread * (2 * erand48(seed) - 1)) / (i + 1);
	costs[trial->extra_function] += extra * total;
	for (u32 n = 0; n < trial->samples * (1 + extra); n++) {
		double left = erand48(seed) * total * (1 + extra);
		int i = 0;

		while (i < FUNCTIONS && (left -= costs[i]) > 0)
			i++;
		counts[i]++;
	}
	for (int i = 0; i <= FUNCTIONS; i++)
		profile_add_sample(profile, &(struct profile_sample){ .count = counts[i],
								      .thread = thread,
								      .stack = stacks[i] });
}

/* How many trials give a finding, and in how many the first is the planted one. */
static void run_trials(const struct trial *trial, int *any, int *planted)
{
	static const struct view_options options = { .has_grouping = true,
						     .grouping = GROUP_THREAD };

	*any = *planted = 0;
	for (int number = 0; number < TRIALS; number++) {
		unsigned short seed[3] = { 1, number, 7 * number };
		struct profile *profile = profile_new();
		u32 stacks[FUNCTIONS + 1];

		for (int i = 0; i <= FUNCTIONS; i++) {
			AUTO_FREE char *name = xasprintf("f%d", i);

			stacks[i] = add_call(profile, add_call(profile, 0, "work"), name);
		}
		for (u32 tid = 1; tid <= WORKERS; tid++)
			add_worker(profile, trial, stacks, tid, seed);

		CLEANUP(view_freep) struct view *view = view_new(profile, &options);
		struct outliers outliers = find_outliers(view, false);
		const struct outlier *first = outliers.findings.items;

		assert_int_equal(outliers.threads, WORKERS);
		*any += outliers.findings.count > 0;
		*planted +=
			outliers.findings.count &&
			profile_thread(profile, view->groups.items[first->group].thread)->tid ==
				1 &&
			first->function == stack_function(profile, stacks[trial->extra_function]);
		free(outliers.findings.items);
	}
	print_message("a finding in %d of %d trials, the planted one first in %d\n", *any, TRIALS,
		      *planted);
}

TEST(identical_workers_give_no_finding)
{
	static const struct trial trials[] = {
		{ .samples = 50 },
		{ .samples = SAMPLES },
		/* Real workers are never quite alike, and a long recording can tell. */
		{ .samples = 10 * SAMPLES, .spread = 0.05 },
	};
	int any, planted;

	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		run_trials(&trials[i], &any, &planted);
		assert_in_range(any, 0, 5);
	}
}

TEST(a_tenth_more_work_is_found)
{
	static const u32 functions[] = { 0, 5, FUNCTIONS };
	int any, planted;

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		run_trials(&(struct trial){ SAMPLES, 0, functions[i], 0.1 }, &any, &planted);
		assert_in_range(planted, 95, TRIALS);
	}
}

TEST(the_chance_bounds_that_of_the_exact_test)
{
	/* Fisher's lady, who tells all or three of four cups: 1 and 17 of 70 ways. */
	assert_true(fabs(exp(log_chance_of_excess(4, 4, 0, 4)) - 1.0 / 70) < 1e-12);

	double three = exp(log_chance_of_excess(3, 4, 1, 4));

	assert_true(three >= 17.0 / 70 && three < 17.1 / 70);
	assert_true(log_chance_of_excess(1, 4, 3, 4) == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(identical_workers_give_no_finding),
		cmocka_unit_test(a_tenth_more_work_is_found),
		cmocka_unit_test(the_chance_bounds_that_of_the_exact_test),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
