#include "daemon/sessions/thread_usage.h"
#include "tests/unit/unit.h"

#define START_NS NS_PER_SEC
#define UNTIL_NS (11 * NS_PER_SEC)
#define PERIOD_NS (5 * NS_PER_MS)

static void report(struct thread_usage *thread_usage, u32 type, u32 tid, u64 start_ns, u64 time_ns,
		   u64 cpu_ns)
{
	struct thread_event event = {
		.type = type,
		.task = { .start_ns = start_ns, .pid = 1, .tid = tid },
		.time_ns = time_ns,
		.cpu_ns = cpu_ns,
		.global_pid = 1,
		.global_tid = tid,
		.flags = type == EVENT_THREAD_USAGE ? 0 : THREAD_EXITING,
	};

	thread_usage_add(thread_usage, &event, MIN(time_ns, UNTIL_NS));
}

static u64 take_cpu_ns(struct thread_usage *thread_usage)
{
	const struct task_id *task;
	struct profile_usage usage;
	u64 sum = 0;

	while (thread_usage_take(thread_usage, &task, &usage))
		sum += usage.cpu_ns;
	return sum;
}

static void test_usage_that_is_never_taken_is_bounded_and_kept(UNUSED void **state)
{
	const u32 rounds = 100, threads = 3000;
	CLEANUP(thread_usage_release) struct thread_usage thread_usage;

	thread_usage_init(&thread_usage, START_NS, UNTIL_NS, PERIOD_NS);
	for (u32 tid = 1; tid <= rounds * threads; tid++) {
		report(&thread_usage, EVENT_THREAD_EXIT, tid, START_NS + tid, 2 * START_NS, 7);
		if (tid % threads == 0)
			thread_usage_end_scan(&thread_usage, 2 * START_NS);
	}
	assert_true(thread_usage.accounts.count < 50000);
	assert_int_equal(take_cpu_ns(&thread_usage), 7 * rounds * threads);
	assert_int_equal(take_cpu_ns(&thread_usage), 0);
}

static void test_only_the_first_report_after_the_end_counts(UNUSED void **state)
{
	CLEANUP(thread_usage_release) struct thread_usage thread_usage;

	thread_usage_init(&thread_usage, START_NS, UNTIL_NS, PERIOD_NS);
	report(&thread_usage, EVENT_THREAD_USAGE, 1, 0, START_NS, START_NS);
	report(&thread_usage, EVENT_THREAD_USAGE, 1, 0, UNTIL_NS + PERIOD_NS, UNTIL_NS + PERIOD_NS);
	report(&thread_usage, EVENT_THREAD_USAGE, 1, 0, 2 * UNTIL_NS, 2 * UNTIL_NS);
	report(&thread_usage, EVENT_THREAD_EXIT, 2, UNTIL_NS, 2 * UNTIL_NS, NS_PER_SEC);
	assert_in_range(take_cpu_ns(&thread_usage), UNTIL_NS - START_NS - 1,
			UNTIL_NS - START_NS + 1);
}

static void test_a_thread_that_slept_past_the_end_keeps_its_time(UNUSED void **state)
{
	CLEANUP(thread_usage_release) struct thread_usage thread_usage;

	thread_usage_init(&thread_usage, START_NS, UNTIL_NS, PERIOD_NS);
	report(&thread_usage, EVENT_THREAD_USAGE, 1, 0, START_NS, 0);
	report(&thread_usage, EVENT_THREAD_USAGE, 1, 0, 9 * UNTIL_NS, NS_PER_SEC);
	assert_in_range(take_cpu_ns(&thread_usage), NS_PER_SEC - 2 * PERIOD_NS - 1, NS_PER_SEC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_usage_that_is_never_taken_is_bounded_and_kept),
		cmocka_unit_test(test_only_the_first_report_after_the_end_counts),
		cmocka_unit_test(test_a_thread_that_slept_past_the_end_keeps_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
