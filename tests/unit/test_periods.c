#include <math.h>

#include "daemon/sessions/periods.h"
#include "tests/unit/unit.h"

static const u64 rates[] = { 1,	  2,   10,  19,	 49,  50,  60,	 97,   99,
			     100, 199, 200, 250, 500, 999, 1000, 4000, 25000 };
static const u64 work_periods_ms[] = { 1,   2,	 4,   5,    10,	  20,	 50,
				       100, 250, 500, 1000, 5000, 10000, 60000 };

#define SEEDS 10

/* The samples, from a timer's first at `at_ns`, in the first `busy_ns` of so many periods. */
static u64 count_hits(u64 at_ns, u64 timer_ns, u64 period_ns, u64 busy_ns, u64 periods)
{
	u64 hits = 0;

	for (u64 start = 0; start < periods * period_ns; start += period_ns)
		hits += (start + busy_ns + timer_ns - at_ns) / timer_ns -
			(start + timer_ns - at_ns) / timer_ns;
	return hits;
}

static void test_the_rates_add_up(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		struct periods periods = periods_choose(rates[i], i);
		double rate = 1e9 / (double)periods.ns[0] + 1e9 / (double)periods.ns[1];

		assert_true(fabs(rate / (double)rates[i] - 1) < 1e-4);
	}
}

/* Work for half of each period, or for a third of a sample's, until so many samples are due. */
static void check_share(struct periods timers, u64 rate, u64 period_ns, double due,
			unsigned short *random)
{
	u64 busy_ns = MIN(period_ns / 2, NS_PER_SEC / rate / 3), hits = 0;
	u64 periods = (u64)(due * NS_PER_SEC / (double)(rate * busy_ns));

	for (int i = 0; i < CLOCKS_PER_CPU; i++)
		hits += count_hits((u64)(erand48(random) * (double)timers.ns[i]), timers.ns[i],
				   period_ns, busy_ns, periods);
	if (fabs((double)hits - due) > 3 * sqrt(due))
		fail_msg("%llu of %g samples at %llu Hz, for a period of %llu ns", hits, due, rate,
			 period_ns);
}

static void test_periodic_work_gets_its_share(UNUSED void **state)
{
	unsigned short random[3] = { 1, 2, 3 };

	for (size_t i = 0; i < ARRAY_SIZE(rates) * SEEDS; i++) {
		u64 rate = rates[i / SEEDS];
		struct periods timers = periods_choose(rate, i * 0x9e3779b97f4a7c15);

		for (size_t j = 0; j < ARRAY_SIZE(work_periods_ms); j++) {
			check_share(timers, rate, work_periods_ms[j] * NS_PER_MS, 20, random);
			check_share(timers, rate, work_periods_ms[j] * NS_PER_MS, 100, random);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_rates_add_up),
		cmocka_unit_test(test_periodic_work_gets_its_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
