#include "daemon/sessions/ledger.h"
#include "tests/unit/unit.h"

#define START_NS NS_PER_SEC
#define UNTIL_NS (11 * NS_PER_SEC)
#define PERIOD_NS (5 * NS_PER_MS)

static void report(struct ledger *ledger, u32 type, u32 tid, u64 start_ns, u64 time_ns, u64 cpu_ns)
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

	ledger_enter(ledger, &event, MIN(time_ns, UNTIL_NS));
}

static u64 take_cpu_ns(struct ledger *ledger)
{
	const struct task_id *task;
	struct profile_usage usage;
	u64 sum = 0;

	while (ledger_take(ledger, &task, &usage))
		sum += usage.cpu_ns;
	return sum;
}

static void test_usage_that_is_never_taken_is_bounded_and_kept(UNUSED void **state)
{
	const u32 rounds = 100, threads = 3000;
	CLEANUP(ledger_release) struct ledger ledger;

	ledger_init(&ledger, START_NS, UNTIL_NS, PERIOD_NS);
	for (u32 tid = 1; tid <= rounds * threads; tid++) {
		report(&ledger, EVENT_THREAD_EXIT, tid, START_NS + tid, 2 * START_NS, 7);
		if (tid % threads == 0)
			ledger_end_round(&ledger, 2 * START_NS);
	}
	assert_true(ledger.accounts.count < 50000);
	assert_int_equal(take_cpu_ns(&ledger), 7 * rounds * threads);
	assert_int_equal(take_cpu_ns(&ledger), 0);
}

static void test_only_the_first_report_after_the_end_counts(UNUSED void **state)
{
	CLEANUP(ledger_release) struct ledger ledger;

	ledger_init(&ledger, START_NS, UNTIL_NS, PERIOD_NS);
	report(&ledger, EVENT_THREAD_USAGE, 1, 0, START_NS, START_NS);
	report(&ledger, EVENT_THREAD_USAGE, 1, 0, UNTIL_NS + PERIOD_NS, UNTIL_NS + PERIOD_NS);
	report(&ledger, EVENT_THREAD_USAGE, 1, 0, 2 * UNTIL_NS, 2 * UNTIL_NS);
	report(&ledger, EVENT_THREAD_EXIT, 2, UNTIL_NS, 2 * UNTIL_NS, NS_PER_SEC);
	assert_in_range(take_cpu_ns(&ledger), UNTIL_NS - START_NS - 1, UNTIL_NS - START_NS + 1);
}

static void test_a_thread_that_slept_past_the_end_keeps_its_time(UNUSED void **state)
{
	CLEANUP(ledger_release) struct ledger ledger;

	ledger_init(&ledger, START_NS, UNTIL_NS, PERIOD_NS);
	report(&ledger, EVENT_THREAD_USAGE, 1, 0, START_NS, 0);
	report(&ledger, EVENT_THREAD_USAGE, 1, 0, 9 * UNTIL_NS, NS_PER_SEC);
	assert_in_range(take_cpu_ns(&ledger), NS_PER_SEC - 2 * PERIOD_NS - 1, NS_PER_SEC);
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
