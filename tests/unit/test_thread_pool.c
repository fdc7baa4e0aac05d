/* The order of jobs, their ends, and that a group whose jobs hang holds up no other. */
#include <semaphore.h>

#include "daemon/base/thread_pool.h"
#include "daemon/ipc/channel.h"
#include "daemon/modules/fair_share.h"
#include "tests/unit/unit.h"

struct test_job {
	struct job base;
	sem_t *gate; /* unless NULL, it waits there */
	char letter;
	int finished, cancelled, hung;
};

static char order[8];

static void note(char letter)
{
	char *end = order;

	while (*end)
		end++;
	*end = letter;
}

static void wait_at_gate(struct job *base)
{
	const struct test_job *job = (struct test_job *)base;

	if (job->gate)
		sem_wait(job->gate);
}

static void run_in_order(struct job *base)
{
	wait_at_gate(base);
	note(((struct test_job *)base)->letter);
}

static void dispose(UNUSED struct job *base)
{
	note('-');
}

static void finish(struct job *base, bool has_run)
{
	struct test_job *job = (struct test_job *)base;

	job->finished += has_run;
	job->cancelled += !has_run;
}

static void hangs(struct job *base)
{
	((struct test_job *)base)->hung++;
}

TEST(one_thread_keeps_the_order_and_runs_no_dropped_job)
{
	struct thread_pool *pool = thread_pool_new("test");
	struct test_job jobs[4];
	sem_t gate;

	sem_init(&gate, 0, 0);
	for (int i = 0; i < 4; i++)
		jobs[i] = (struct test_job){ .base = { .run = run_in_order, .dispose = dispose },
					     .letter = "abcd"[i] };
	jobs[0].gate = &gate;
	thread_pool_submit(pool, &jobs[0].base);
	thread_pool_submit(pool, &jobs[1].base);
	thread_pool_submit(pool, &jobs[2].base);
	thread_pool_submit(pool, &jobs[2].base);
	thread_pool_submit_first(pool, &jobs[3].base);
	thread_pool_drop(pool, &jobs[1].base);
	thread_pool_drop(pool, &jobs[0].base);
	sem_post(&gate);
	thread_pool_free(pool);
	assert_string_equal(order, "ad-c-");
	assert_true(job_is_done(&jobs[2].base) && !job_is_done(&jobs[1].base));
}

TEST(a_file_system_that_hangs_holds_up_only_its_own_jobs)
{
	struct job base = { .run = wait_at_gate, .finish = finish, .hangs = hangs };
	struct test_job stuck[3], other = { .base = base };
	sd_event *loop;
	sem_t gate;

	sem_init(&gate, 0, 0);
	assert_true(sd_event_new(&loop) >= 0);

	struct thread_pool *pool =
		thread_pool_start(&(struct thread_pool_options){ .name = "test",
								 .threads = LOADER_THREADS,
								 .loop = loop,
								 .admits = fair_share_admits });

	base.group = fair_share_group(1000, 1);
	for (int i = 0; i < 3; i++) {
		stuck[i] = (struct test_job){ .base = base, .gate = &gate };
		thread_pool_submit(pool, &stuck[i].base);
	}
	assert_true(thread_pool_has_backlog(pool));
	other.base.group = fair_share_group(1000, 2);
	thread_pool_submit(pool, &other.base);
	while (!other.finished)
		sd_event_run(loop, UINT64_MAX);
	while (!stuck[2].cancelled)
		thread_pool_check(pool);
	assert_false(thread_pool_has_backlog(pool));
	sem_post(&gate);
	sem_post(&gate);
	thread_pool_free(pool);
	for (int i = 0; i < 2; i++)
		assert_true(stuck[i].hung == 1 && stuck[i].finished == 1 && !stuck[i].cancelled);
	assert_true(stuck[2].cancelled == 1 && !stuck[2].finished && !stuck[2].hung);
	sd_event_unref(loop);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_thread_keeps_the_order_and_runs_no_dropped_job),
		cmocka_unit_test(a_file_system_that_hangs_holds_up_only_its_own_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
