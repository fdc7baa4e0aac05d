/* What is left of a recording that is read within small limits, against the whole of it. */
#include <string.h>

#include "cli/view/graph.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "cli/view/shrink.h"
#include "cli/view/tree.h"
#include "cli/view/waits.h"
#include "lib/encoding/encoder.h"
#include "lib/profile/quality.h"
#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"

#define SEGMENTS 12
#define SAMPLES_PER_SEGMENT 400
#define THREADS 300
#define START_NS (1800000000 * NS_PER_SEC)
#define PERIOD_NS (10 * NS_PER_MS)
#define HOT_THREAD 1
#define NO_LIMIT (1U << 30)

static const struct shrink_limits none = { NO_LIMIT, NO_LIMIT, NO_LIMIT,
					   NO_LIMIT, NO_LIMIT, NO_LIMIT };
static const struct shrink_limits few_nodes = { NO_LIMIT, 5000, 500, 1000, NO_LIMIT, NO_LIMIT };
static const struct shrink_limits little_memory = { 50 * KIB, NO_LIMIT, 500, 1000, 700, 200 };

static struct buffer recording;

static u32 push(struct profile *profile, u32 stack, const char *module, u32 kind, const char *name)
{
	struct profile_module file = { .name = profile_add_string(profile, module),
				       .flags = strcmp(module, "python") ? 0 : MODULE_INTERPRETER };
	struct profile_function function = {
		.name = profile_add_string(profile, name),
		.module = profile_add_module(profile, &file),
		.kind = kind,
		.flags = strchr(name, '7') ? FUNCTION_UNNAMED : 0,
	};
	struct profile_frame frame = { .function = profile_add_function(profile, &function) };

	return profile_add_stack(profile, stack, profile_add_frame(profile, &frame));
}

static u32 push_random(struct profile *profile, u32 stack, u64 *seed, const char *module, u32 kind,
		       u64 most)
{
	for (u64 i = random_below(seed, most + 1); i; i--) {
		AUTO_FREE char *name = xasprintf("%s%llu", module, random_below(seed, 40));

		stack = push(profile, stack, module, kind, name);
	}
	return stack;
}

static u32 random_stack(struct profile *profile, u64 *seed)
{
	u32 stack = random_below(seed, 10)
			    ? 0
			    : profile_add_stack(profile, 0,
						profile_add_marker(profile, MARKER_TRUNCATED));

	stack = push(profile, stack, "app", FUNCTION_NATIVE, "main");
	stack = push_random(profile, stack, seed, "app", FUNCTION_NATIVE, 20);
	stack = push_random(profile, stack, seed, "python", FUNCTION_NATIVE, 2);
	stack = push_random(profile, stack, seed, "script", FUNCTION_PYTHON, 1);
	stack = push_random(profile, stack, seed, "python", FUNCTION_NATIVE, 2);
	return push_random(profile, stack, seed, "kernel", FUNCTION_KERNEL, 4);
}

static void add_sample(struct profile *profile, u64 *seed)
{
	bool is_hot = random_below(seed, 4) == 0;
	u32 tid = is_hot ? HOT_THREAD : 2 + random_below(seed, THREADS);
	AUTO_FREE char *name = xasprintf("%s-%u", tid % 3 ? "io" : "gc", tid);
	struct profile_thread thread = { .pid = 1,
					 .tid = tid,
					 .name = profile_add_string(profile, name),
					 .process = profile_add_string(profile, "app") };
	struct profile_sample sample = { .time_ns = profile->end_ns += PERIOD_NS,
					 .ns = PERIOD_NS,
					 .count = 1,
					 .thread = profile_add_thread(profile, &thread) };

	for (int depth = 0; is_hot && depth < 30; depth++)
		sample.stack = push(profile, sample.stack, "app", FUNCTION_NATIVE, "hot");
	sample.stack = sample.stack ?: random_stack(profile, seed);
	if (!is_hot && random_below(seed, 3) == 0) {
		sample_set(profile, &sample, ATTR_STATE, STATE_BLOCKED);
		sample_set(profile, &sample, ATTR_WAKER, sample.thread);
		sample.stack = profile_add_stack(profile, sample.stack,
						 profile_add_marker(profile, MARKER_BLOCKED));
	}
	profile_add_sample(profile, &sample);
	profile_add_usage(profile, &(struct profile_usage){ .time_ns = sample.time_ns,
							    .cpu_ns = PERIOD_NS,
							    .thread = sample.thread });
}

static int make_recording(UNUSED void **state)
{
	u64 seed = 1, now_ns = START_NS;

	stream_add_header(&recording);
	for (int segment = 1; segment <= SEGMENTS; segment++) {
		CLEANUP(profile_freep) struct profile *profile = profile_new();
		CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);

		profile->start_ns = START_NS;
		profile->end_ns = now_ns;
		profile->period_ns = PERIOD_NS;
		profile->value_type = VALUE_WALL;
		for (int i = 1; i <= SAMPLES_PER_SEGMENT; i++) {
			add_sample(profile, &seed);
			if (i % 100 == 0)
				encoder_flush(encoder, segment == SEGMENTS, &recording);
		}
		now_ns = profile->end_ns;
	}
	return 0;
}

static int free_recording(UNUSED void **state)
{
	buffer_release(&recording);
	return 0;
}

static struct view *open_within(const struct view_options *options,
				const struct shrink_limits *limits)
{
	struct profile *profile = profile_new();
	AUTO_SHRINKER struct shrinker shrinker;
	struct error error;

	profile->merge_samples = !options->keep_times;
	shrinker_attach(&shrinker, profile, options, limits);
	assert_int_equal(decode_bytes(recording.data, recording.size, profile, &error), 1);
	shrinker_finish(&shrinker);

	struct view *view = view_new(profile, options);

	assert_non_null(view);
	shrinker_hand_over(&shrinker, view);
	return view;
}

struct sum {
	u64 label;
	s64 ns;
};

struct sums {
	struct string_pool labels;
	struct pool pool;
};

static void add_time(struct sums *sums, char *label, double ns)
{
	u64 key = string_pool_intern(&sums->labels, label, strlen(label));

	((struct sum *)pool_get(&sums->pool, &key))->ns += (s64)ns;
	free(label);
}

/* The total of each function in each group. */
static void add_totals(struct sums *sums, const struct view *view, int sign)
{
	CLEANUP(graph_freep) struct graph *graph = graph_for_table(view, NULL);

	for (size_t i = 0; i < view->groups.count; i++) {
		AUTO_FREE char *title = group_label(view, &view->groups.items[i]);

		graph_fill(graph, &view->groups.items[i], 1);
		for (size_t j = 0; j < graph->functions.count; j++) {
			u32 function = graph->functions.items[j];
			AUTO_FREE char *label = function_label(view->profile, function);

			add_time(sums, xasprintf("%s under %s", title, label),
				 sign * graph->nodes[function].total.ns);
		}
	}
}

/* The self time of each function in each group and state. */
static void add_self_times(struct sums *sums, const struct view *view, int sign)
{
	AUTO_FREE u32 *owners = stack_owners(view->profile);

	for (size_t i = 0; i < view->groups.count; i++) {
		const struct view_group *group = &view->groups.items[i];
		AUTO_FREE char *title = group_label(view, group);

		for (size_t j = 0; j < group->cell_count; j++) {
			u32 stack = group->cells[j].stack;
			AUTO_FREE char *owner = function_label(
				view->profile, stack_function(view->profile, owners[stack]));

			add_time(sums,
				 xasprintf("%s %s %d", title, owner,
					   stack_state(view->profile, stack)),
				 sign * group->cells[j].weight.ns);
		}
	}
}

static u64 cpu_time(const struct view *view)
{
	u64 ns = 0;

	for (size_t i = 0; i < view->profile->usage.count; i++)
		ns += view->profile->usage.items[i].cpu_ns;
	return ns;
}

static void assert_same_figures(const struct view *view, const struct view *whole)
{
	struct sums sums = { .pool = POOL_KEYED(struct sum, ns) };
	struct profile_quality quality = profile_quality(view->profile),
			       expected = profile_quality(whole->profile);

	add_self_times(&sums, whole, 1);
	add_self_times(&sums, view, -1);
	if (view->options->stack_use == USES_TOTALS) {
		add_totals(&sums, whole, 1);
		add_totals(&sums, view, -1);
	}
	assert_true(sums.pool.count > 10);
	for (u32 i = 0; i < sums.pool.count; i++) {
		const struct sum *sum = pool_at(&sums.pool, i);

		if (sum->ns)
			fail_msg("%s is %lld ns too low", sums.labels.strings.items[sum->label],
				 sum->ns);
	}
	assert_true(view->total.count == whole->total.count);
	assert_true(quality.whole == expected.whole && quality.named == expected.named);
	assert_int_equal(cpu_time(view), cpu_time(whole));
	pool_release(&sums.pool);
	string_pool_release(&sums.labels);
}

/* Each bit of `variant` sets a filter. */
static struct view_options filters(u32 variant, enum grouping grouping)
{
	static const char *focus = "app3?", *pool = "io-*";

	return (struct view_options){
		.user_only = variant & 1,
		.interpreter = variant & 2,
		.focus = { &focus, !!(variant & 4) },
		.threads = { &pool, !!(variant & 8) },
		.states = variant & 16 ? 1U << STATE_BLOCKED : 0,
		.has_grouping = true,
		.grouping = grouping,
		.quiet = true,
	};
}

static const u32 variants[] = { 0, 1, 2, 4, 8, 16, 1 | 4 | 8, 1 | 2 | 16 };

TEST(pruning_keeps_self_times_totals_and_quality)
{
	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct view_options options = filters(variants[i], GROUP_THREAD);
		CLEANUP(view_freep) struct view *whole = open_within(&options, &none);
		CLEANUP(view_freep) struct view *pruned = open_within(&options, &few_nodes);
		CLEANUP(view_freep) struct view *fitted = open_within(&options, &none);

		assert_true(pruned->is_pruned && !whole->is_pruned);
		assert_true(pruned->profile->stacks.count < whole->profile->stacks.count / 2);
		assert_same_figures(pruned, whole);
		tree_fit(fitted, 2000, 1000);
		assert_same_figures(fitted, whole);
	}
}

TEST(a_table_of_functions_needs_no_pruning)
{
	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct view_options options = filters(variants[i], GROUP_THREAD);
		CLEANUP(view_freep) struct view *whole = open_within(&options, &none);

		options.stack_use = USES_TOTALS;

		CLEANUP(view_freep) struct view *view = open_within(&options, &few_nodes);

		assert_false(view->is_pruned);
		assert_true(view->profile->stacks.count < whole->profile->stacks.count / 2);
		assert_same_figures(view, whole);
	}
}

TEST(a_heavy_stack_stays_whole)
{
	struct view_options options = filters(0, GROUP_THREAD);
	CLEANUP(view_freep) struct view *view = open_within(&options, &few_nodes);
	const struct view_group *hot = &view->groups.items[0];

	assert_int_equal(hot->cell_count, 1);
	assert_int_equal(profile_stack(view->profile, hot->cells[0].stack)->depth, 30);
}

TEST(a_selection_that_fits_is_not_pruned)
{
	struct view_options options = filters(0, GROUP_THREAD);
	u32 tids[] = { 5, 6, 7, 8, 9 };

	options.tids = (id_list){ tids, ARRAY_SIZE(tids), 0 };

	CLEANUP(view_freep) struct view *whole = open_within(&options, &none);
	CLEANUP(view_freep) struct view *view = open_within(&options, &few_nodes);
	struct description got = {}, expected = {};

	describe(view->profile, &got);
	describe(whole->profile, &expected);
	assert_false(view->is_pruned);
	assert_int_equal(got.samples.size, expected.samples.size);
	assert_memory_equal(got.samples.data, expected.samples.data, got.samples.size);
	description_release(&got);
	description_release(&expected);
}

TEST(short_of_memory_pools_keep_their_figures)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(variants); i++) {
		struct view_options options = filters(variants[i / 2], GROUP_POOL);

		options.keep_times = i % 2;
		options.stack_use = i % 2 ? USES_STACKS : USES_TOTALS;

		CLEANUP(view_freep) struct view *whole = open_within(&options, &none);
		CLEANUP(view_freep) struct view *view = open_within(&options, &little_memory);

		assert_true(view->profile->threads.count < THREADS);
		assert_same_figures(view, whole);
	}
}

static double samples_of_hot_thread(const struct view *view)
{
	const struct profile *profile = view->profile;
	double count = 0;

	for (size_t i = 0; i < profile->samples.count; i++)
		if (profile_thread(profile, profile->samples.items[i].thread)->tid == HOT_THREAD)
			count += profile->samples.items[i].count;
	return count;
}

TEST(a_format_gets_no_more_samples_and_threads_than_it_holds)
{
	struct view_options options = filters(0, GROUP_POOL);

	options.keep_times = true;

	CLEANUP(view_freep) struct view *whole = open_within(&options, &none);

	options.max_samples = 4000;
	options.max_threads = 100;

	CLEANUP(view_freep) struct view *view = open_within(&options, &none);

	assert_in_range(view->profile->samples.count, 2000, options.max_samples);
	assert_in_range(view->profile->threads.count, 10, options.max_threads);
	assert_false(view->is_pruned);
	assert_same_figures(view, whole);
	assert_true(samples_of_hot_thread(view) == samples_of_hot_thread(whole));
}

static void ignore_line(UNUSED const char *prefix, UNUSED const char *line)
{
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pruning_keeps_self_times_totals_and_quality),
		cmocka_unit_test(a_table_of_functions_needs_no_pruning),
		cmocka_unit_test(a_heavy_stack_stays_whole),
		cmocka_unit_test(a_selection_that_fits_is_not_pruned),
		cmocka_unit_test(short_of_memory_pools_keep_their_figures),
		cmocka_unit_test(a_format_gets_no_more_samples_and_threads_than_it_holds),
	};

	log_divert(ignore_line);
	return cmocka_run_group_tests(tests, make_recording, free_recording);
}
