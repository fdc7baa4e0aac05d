/* What "why" makes of the waits in script servers, on profiles with the stacks of real ones. */
#include <string.h>

#include "cli/tables/cause_text.h"
#include "lib/base/text.h"
#include "tests/unit/unit.h"

#define START_NS (1800000000 * NS_PER_SEC)
#define WAIT_NS (100 * NS_PER_MS)
#define ROUNDS 5
#define PID 10
#define PEER 20

#define GUNICORN                                                                                   \
	"<module>@/bin/gunicorn;SyncWorker.accept@/gunicorn/workers/sync.py;"                      \
	"SyncWorker.handle_request@/gunicorn/workers/sync.py;"
#define PUMA "block in Puma::ThreadPool#spawn_thread@/puma/thread_pool.rb;"

struct scene {
	struct profile *profile;
	enum function_kind kind;
	const char *process;
	struct view_options options;
	struct view *view;
	struct causes causes;
};

static struct scene scene_new(enum function_kind kind, const char *process)
{
	struct profile *profile = profile_new();

	profile->start_ns = profile->end_ns = START_NS;
	profile->period_ns = NS_PER_MS;
	profile->value_type = VALUE_WALL;
	return (struct scene){ .profile = profile, .kind = kind, .process = process };
}

static void scene_release(struct scene *scene)
{
	causes_release(&scene->causes);
	view_free(scene->view);
}

#define SCENE CLEANUP(scene_release) struct scene

/* From "native;script@file;builtin@". */
static u32 add_stack(const struct scene *scene, const char *text)
{
	struct profile *profile = scene->profile;
	AUTO_FREE char *copy = xstrdup(text);
	u32 stack = 0;

	for (char *rest = copy, *file; (file = strsep(&rest, ";"));) {
		struct profile_function function = { .name = profile_add_string(
							     profile, strsep(&file, "@")) };

		function.file = profile_add_string(profile, file ?: "");
		function.kind = file ? scene->kind : FUNCTION_NATIVE;

		struct profile_frame frame = { .function =
						       profile_add_function(profile, &function) };

		stack = profile_add_stack(profile, stack, profile_add_frame(profile, &frame));
	}
	return stack;
}

static u32 add_thread(const struct scene *scene, u32 tid)
{
	u32 name = profile_add_string(scene->profile, tid == PEER ? "peer" : scene->process);

	return profile_add_thread(scene->profile,
				  &(struct profile_thread){ .pid = tid == PEER ? PEER : PID,
							    .tid = tid,
							    .name = name,
							    .process = name });
}

/* It follows the one before. The result is good until the next. */
static struct profile_sample *add_wait(const struct scene *scene, u32 tid, enum wait_reason reason,
				       const char *stack)
{
	struct profile *profile = scene->profile;
	struct profile_sample sample = {
		.time_ns = profile->end_ns += WAIT_NS,
		.ns = WAIT_NS,
		.count = 1,
		.thread = add_thread(scene, tid),
		.stack = profile_add_stack(profile, add_stack(scene, stack),
					   profile_add_marker(profile, MARKER_BLOCKED)),
	};

	sample_set(profile, &sample, ATTR_STATE, STATE_BLOCKED);
	sample_set(profile, &sample, ATTR_REASON, reason);
	profile_add_sample(profile, &sample);
	return &profile->samples.items[profile->samples.count - 1];
}

static struct profile_sample *ended_by_peer(const struct scene *scene, struct profile_sample *wait)
{
	sample_set(scene->profile, wait, ATTR_WAKER, add_thread(scene, PEER));
	return wait;
}

static int find_causes(struct view *view)
{
	AUTO_FREE bool *selected = xcalloc(view->profile->samples.count, sizeof(bool));

	memset(selected, true, view->profile->samples.count);
	*(struct causes *)view->options->analysis = causes_find(view, selected, false);
	return 0;
}

/* How many of the waits are lost time. */
static u64 count_lost(struct scene *scene)
{
	scene->options = (struct view_options){ .analyse = find_causes,
						.analysis = &scene->causes,
						.quiet = true };
	scene->view = view_new(scene->profile, &scene->options);
	assert_non_null(scene->view);
	return scene->causes.lost_ns / WAIT_NS;
}

static void assert_first_cause(const struct scene *scene, const char *line, const char *stack)
{
	AUTO_FREE char *found_line = cause_line(scene->view, scene->causes.list.items, 0);
	AUTO_FREE char *found_stack = cause_stack_text(scene->view, scene->causes.list.items);

	assert_string_equal(found_line, line);
	assert_string_equal(found_stack ?: "", stack);
}

static void a_wait_is_lost_time_only_within_a_request(UNUSED void **state)
{
	static const struct {
		const char *process;
		enum function_kind kind;
		u32 tid;
		enum wait_reason reason;
		bool is_lost;
		const char *stack;
	} cases[] = {
		{ "php-fpm8.2", FUNCTION_PHP, PID, WAIT_SLEEP, true, "{main}@a.php;usleep@" },
		{ "apache2", FUNCTION_PHP, PID, WAIT_POLL, true, "{main}@a.php;curl_exec@;poll" },
		{ "php-fpm8.2", FUNCTION_PHP, PID, WAIT_POLL, false, "main;epoll_wait" },
		{ "php8.2", FUNCTION_PHP, PID, WAIT_SLEEP, false, "{main}@a.php;usleep@" },
		{ "node", FUNCTION_JAVASCRIPT, PID, WAIT_CONDITION, true, "uv_run;retry@a.js" },
		{ "node", FUNCTION_JAVASCRIPT, PID + 1, WAIT_CONDITION, false,
		  "uv_run;retry@a.js" },
		{ "node", FUNCTION_JAVASCRIPT, PID, WAIT_POLL, false, "uv_run;epoll_wait" },
		{ "gunicorn", FUNCTION_PYTHON, PID, WAIT_SLEEP, true, GUNICORN "nap@a.py" },
		{ "python3", FUNCTION_PYTHON, PID, WAIT_POLL, false,
		  "<module>@a.py;BaseServer.handle_request@/socketserver.py;poll" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCENE scene = scene_new(cases[i].kind, cases[i].process);

		add_wait(&scene, cases[i].tid, cases[i].reason, cases[i].stack);
		if (count_lost(&scene) != cases[i].is_lost)
			fail_msg("%s in %s is misjudged", cases[i].stack, cases[i].process);
	}
}

static void a_queue_within_a_request_is_no_source_of_work(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_RUBY, "ruby");

	for (int i = 0; i < ROUNDS; i++) {
		ended_by_peer(&scene,
			      add_wait(&scene, PID, WAIT_CONDITION,
				       PUMA
				       "Thread::Mutex#synchronize@;block@/puma/thread_pool.rb"));
		ended_by_peer(
			&scene,
			add_wait(
				&scene, PID, WAIT_CONDITION,
				PUMA
				"Puma::Request#handle_request@/puma/request.rb;Db#with_conn@a.rb;Thread::Queue#pop@"));
	}
	assert_int_equal(count_lost(&scene), ROUNDS);

	AUTO_FREE char *line = cause_line(scene.view, scene.causes.list.items, 0);

	assert_true(text_starts_with(line, "for a condition in Db#with_conn (a.rb),"));
}

static void the_script_is_named_that_waited_for_an_unrecorded_server(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_PHP, "php-fpm");

	ended_by_peer(&scene, add_wait(&scene, PID, WAIT_SOCKET,
				       "{main}@a.php;report@a.php;fgets@;ssl_read;poll"));
	assert_int_equal(count_lost(&scene), 1);
	assert_first_cause(
		&scene,
		"for a socket in report (a.php), whose other end is peer (20), which was not recorded",
		"the wait was in {main} (a.php) > report (a.php) > fgets > ssl_read > poll");
}

static void a_long_stack_keeps_the_applications_function(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_JAVASCRIPT, "node");

	add_wait(&scene, PID, WAIT_SLEEP,
		 "a;b;c;d;e;thumb@a.js;f@/node_modules/f.js;g@node:g;h@node:g;i;j;k");
	assert_int_equal(count_lost(&scene), 1);
	assert_first_cause(&scene, "for a timer in f (f.js)",
			   "a > b > .. > d > e > thumb (a.js) > .. > i > j > k");
}

static void the_start_of_a_child_does_not_stand_for_its_life(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_PYTHON, "gunicorn");
	struct profile_sample *start = ended_by_peer(
		&scene, add_wait(&scene, PID, WAIT_CHILD, GUNICORN "thumb@a.py;vfork"));

	sample_set(scene.profile, start, ATTR_WAKER_STACK, add_stack(&scene, "execve"));
	for (int i = 0; i < ROUNDS; i++)
		ended_by_peer(&scene,
			      add_wait(&scene, PID, WAIT_CHILD, GUNICORN "thumb@a.py;wait4"));
	assert_int_equal(count_lost(&scene), ROUNDS + 1);

	AUTO_FREE char *stack = cause_stack_text(scene.view, scene.causes.list.items);

	assert_true(text_ends_with(stack, "thumb (a.py) > wait4"));
	assert_int_equal(scene.causes.list.items[0].stack.count, 0);
}

static void a_holder_with_samples_at_other_times_was_recorded(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_PHP, "php-fpm");

	ended_by_peer(&scene, add_wait(&scene, PID, WAIT_LOCK, "cart@a.php;flock"));
	scene.profile->end_ns += WAIT_NS;
	add_wait(&scene, PEER, WAIT_POLL, "main;poll");
	assert_int_equal(count_lost(&scene), 1);
	assert_first_cause(
		&scene,
		"for a lock in cart (a.php), held by peer (20), which has no sample for that time",
		"the wait was in cart (a.php) > flock");
}

static void the_helpers_of_a_busy_event_loop_are_idle(UNUSED void **state)
{
	static const char *const stacks[] = { "filter;pthread_cond_wait", "worker;uv_cond_wait" };

	for (size_t is_helper = 0; is_helper < ARRAY_SIZE(stacks); is_helper++) {
		SCENE scene = scene_new(FUNCTION_JAVASCRIPT, "node");

		for (int i = 0; i < ROUNDS; i++)
			ended_by_peer(&scene,
				      add_wait(&scene, PID + 1, WAIT_CONDITION, stacks[is_helper]));
		profile_add_sample(
			scene.profile,
			&(struct profile_sample){ .time_ns = scene.profile->end_ns,
						  .ns = ROUNDS * WAIT_NS,
						  .count = 1,
						  .thread = add_thread(&scene, PEER),
						  .stack = add_stack(&scene, "report@a.js") });
		assert_int_equal(count_lost(&scene), is_helper ? 0 : ROUNDS);
	}
}

static void in_the_history_another_process_stands_in_under_a_file_lock(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_PHP, "php-fpm");
	struct profile_sample *wait =
		add_wait(&scene, PID, WAIT_LOCK, "cart@a.php;session_start@;flock");

	sample_set(scene.profile, wait, ATTR_LOCK, profile_add_string(scene.profile, "session"));
	sample_set(scene.profile, wait, ATTR_HOLDER, add_thread(&scene, PEER));
	scene.profile->end_ns += WAIT_NS;
	add_wait(&scene, PEER, WAIT_SLEEP, "cart@a.php;usleep@");
	profile_count(scene.profile, COUNTER_SWEPT, 3 * WAIT_NS);
	assert_int_equal(count_lost(&scene), 1);
	assert_first_cause(&scene, "for the lock session in cart (a.php), held by peer (20),",
			   "cart (a.php) > usleep");
}

static void a_victim_is_not_merged_with_the_wait_that_holds_it_up(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_PHP, "php-fpm");
	struct profile_sample *nap = add_wait(&scene, PID + 1, WAIT_POLL, "nap@a.php;poll");

	nap->time_ns = scene.profile->end_ns += WAIT_NS;
	nap->ns += WAIT_NS;
	sample_set(scene.profile, nap, ATTR_WAKER, add_thread(&scene, PEER));
	scene.profile->end_ns -= WAIT_NS;

	struct profile_sample *victim = add_wait(&scene, PID, WAIT_POLL, "cart@a.php;poll");

	sample_set(scene.profile, victim, ATTR_WAKER, add_thread(&scene, PID + 1));
	assert_int_equal(count_lost(&scene), 3);
	assert_int_equal(scene.causes.list.count, 2);

	AUTO_FREE char *line = cause_line(scene.view, &scene.causes.list.items[1], 0);

	assert_string_equal(line, "for an event in cart (a.php), sent by php-fpm (11),");
}

static void causes_that_would_read_alike_show_where_they_part(UNUSED void **state)
{
	SCENE scene = scene_new(FUNCTION_PHP, "php-fpm");

	for (int i = 0; i < 2; i++)
		add_wait(&scene, PID, WAIT_SLEEP, "a;b;c;row;d;e;f;g;h;i;nap@a.php");
	add_wait(&scene, PID, WAIT_SLEEP, "a;b;c;table;d;e;f;g;h;i;nap@a.php");
	assert_int_equal(count_lost(&scene), 3);

	AUTO_FREE char *first = cause_stack_text_among(scene.view, scene.causes.list.items, 2, 0);
	AUTO_FREE char *second = cause_stack_text_among(scene.view, scene.causes.list.items, 2, 1);

	assert_string_equal(first, "a > b > .. > row > .. > e > f > g > h > i > nap (a.php)");
	assert_string_equal(second, "a > b > .. > table > .. > e > f > g > h > i > nap (a.php)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_is_lost_time_only_within_a_request),
		cmocka_unit_test(a_queue_within_a_request_is_no_source_of_work),
		cmocka_unit_test(the_script_is_named_that_waited_for_an_unrecorded_server),
		cmocka_unit_test(a_long_stack_keeps_the_applications_function),
		cmocka_unit_test(the_start_of_a_child_does_not_stand_for_its_life),
		cmocka_unit_test(a_holder_with_samples_at_other_times_was_recorded),
		cmocka_unit_test(the_helpers_of_a_busy_event_loop_are_idle),
		cmocka_unit_test(in_the_history_another_process_stands_in_under_a_file_lock),
		cmocka_unit_test(a_victim_is_not_merged_with_the_wait_that_holds_it_up),
		cmocka_unit_test(causes_that_would_read_alike_show_where_they_part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
