#include "cli/record/totals.h"
#include "lib/base/buffer.h"
#include "lib/encoding/encoder.h"
#include "tests/unit/unit.h"

#define SEGMENTS 3
#define SNAPSHOTS 3
#define SAMPLES 9000

/* Of each three samples, two are whole and of thread 1, and one is truncated and of thread 2. */
static void add_snapshot(struct profile *profile)
{
	struct profile_function function = { .name = profile_add_string(profile, "work") };
	struct profile_frame work = { .function = profile_add_function(profile, &function) };
	u32 stacks[] = {
		profile_add_stack(profile, 0, profile_add_frame(profile, &work)),
		profile_add_stack(profile, 0, profile_add_marker(profile, MARKER_TRUNCATED)),
	};

	for (u32 i = 0; i < SAMPLES; i++) {
		u32 kind = i % 3 == 2;
		struct profile_thread thread = { .pid = 1, .tid = 1 + kind, .name = function.name };
		struct profile_sample sample = { .count = 1,
						 .thread = profile_add_thread(profile, &thread),
						 .stack = stacks[kind] };

		profile_add_sample(profile, &sample);
	}
	profile_count(profile, COUNTER_TAKEN, SAMPLES);
	profile->end_ns += NS_PER_SEC;
}

static void add_segment(struct buffer *stream, u64 start_ns)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	struct encoder *encoder = encoder_new(profile);

	profile->start_ns = profile->end_ns = start_ns;
	for (int i = 0; i < SNAPSHOTS; i++) {
		add_snapshot(profile);
		encoder_flush(encoder, false, stream);
	}
	encoder_free(encoder);
}

static void test_segments_add_up_and_are_not_kept(UNUSED void **state)
{
	CLEANUP(chunk_reader_release) struct chunk_reader reader = {};
	CLEANUP(totals_freep) struct totals *totals = totals_new();
	const u64 all = (u64)SEGMENTS * SNAPSHOTS * SAMPLES;
	struct chunk chunk;
	struct error error;

	stream_add_header(&reader.input);
	for (u64 i = 0; i < SEGMENTS; i++)
		add_segment(&reader.input, (1 + i * SNAPSHOTS) * NS_PER_SEC);
	for (u64 taken = SAMPLES; chunk_reader_next(&reader, &chunk, &error) > 0;
	     taken += SAMPLES) {
		assert_int_equal(totals_add_chunk(totals, &chunk, &error), 0);
		assert_int_equal(profile_counter_sum(totals->sums, COUNTER_TAKEN), taken);
		assert_true(totals->segment->samples.count <= SAMPLES);
		assert_int_equal(totals->segment->stacks.count, 3);
	}
	totals_settle(totals);

	const struct profile *sums = totals->sums;
	const struct thread_time *second = pool_at(&totals->threads.threads, 1);

	assert_int_equal(sums->end_ns - sums->start_ns, NS_PER_SEC * SEGMENTS * SNAPSHOTS);
	assert_int_equal(totals->quality.delivered, all);
	assert_int_equal(totals->quality.whole, all / 3 * 2);
	assert_int_equal(totals->threads.threads.count, 2);
	assert_int_equal(second->samples, all / 3);
	assert_int_equal(second->tid, 2);
	assert_string_equal(second->label, "work ()");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_segments_add_up_and_are_not_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
