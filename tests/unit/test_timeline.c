/* What "top" holds of a recording that never ends, and how it cuts spans out of that. */
#include "tests/unit/unit.h"

#include "cli/top/live_buffer.h"
#include "cli/top/table_model.h"
#include "lib/encoding/encoder.h"

#define START_NS (1800000000 * NS_PER_SEC)
#define SLEEPERS 50
#define SEGMENT_SECONDS 100

/* Stands in for the daemon. */
struct sender {
	struct profile *profile;
	struct encoder *encoder;
};

static void begin_segment(struct sender *sender, u64 start_ns)
{
	encoder_free(sender->encoder);
	profile_free(sender->profile);
	sender->profile = profile_new();
	sender->profile->start_ns = start_ns;
	sender->profile->period_ns = NS_PER_MS;
	sender->encoder = encoder_new(sender->profile);
}

static void send_snapshot(struct sender *sender, struct live_buffer *live, u64 time_ns)
{
	CLEANUP(chunk_reader_release) struct chunk_reader reader = {};
	struct chunk chunk;
	struct error error;

	profile_add_usage_time(sender->profile, time_ns);
	sender->profile->end_ns = time_ns + NS_PER_MS;
	stream_add_header(&reader.input);
	encoder_flush(sender->encoder, false, &reader.input);
	while (chunk_reader_next(&reader, &chunk, &error) > 0)
		assert_int_equal(live_buffer_add(live, &chunk, &error), 0);
}

static u32 add_thread(struct profile *profile, u32 tid, const char *name)
{
	struct profile_thread thread = { .pid = 1,
					 .tid = tid,
					 .name = profile_add_string(profile, name) };

	return profile_add_thread(profile, &thread);
}

/* A thread that lives for half of one second, with a name and a function that never come again. */
static void add_passer_by(struct profile *profile, u32 second, u64 end_ns)
{
	AUTO_FREE char *name = xasprintf("job-%u", second);
	u32 thread = add_thread(profile, 1000 + second, name);

	profile_add_sample(
		profile,
		&(struct profile_sample){ .time_ns = end_ns - NS_PER_MS,
					  .ns = 500 * NS_PER_MS,
					  .count = 500,
					  .thread = thread,
					  .stack = profile_add_stack(
						  profile, 0, profile_add_marker(profile, name)) });
	profile_add_usage(profile, &(struct profile_usage){ .time_ns = end_ns,
							    .cpu_ns = 500 * NS_PER_MS,
							    .thread = thread,
							    .gone = true });
}

static size_t memory_of(const struct live_buffer *live)
{
	return profile_memory(live->timeline.profile) + profile_memory(live->segment);
}

TEST(a_day_takes_no_more_memory_than_its_first_hour)
{
	CLEANUP(live_buffer_release) struct live_buffer live = {};
	struct sender sender = {};
	size_t first_hour = 0;

	begin_segment(&sender, START_NS);
	for (u32 tid = 1; tid <= SLEEPERS; tid++)
		profile_add_usage(sender.profile,
				  &(struct profile_usage){
					  .time_ns = START_NS,
					  .thread = add_thread(sender.profile, tid, "sleeper") });
	send_snapshot(&sender, &live, START_NS);
	for (u32 second = 1; second <= 86400; second++) {
		u64 time_ns = START_NS + second * NS_PER_SEC;

		if (second % SEGMENT_SECONDS == 0)
			begin_segment(&sender, sender.profile->end_ns);
		add_passer_by(sender.profile, second, time_ns);
		send_snapshot(&sender, &live, time_ns);
		if (second <= 3600)
			first_hour = MAX(first_hour, memory_of(&live));
		assert_in_range(memory_of(&live), 0, first_hour + first_hour / 10);
	}

	struct time_range span =
		timeline_span(&live.timeline, timeline_end(&live.timeline), MINUTE_NS);
	CLEANUP(table_model_freep)
	struct table_model *model = table_model_new(
		&live.timeline, span, (struct table_settings){ .grouping = GROUP_POOL });

	assert_int_equal(span.until_ns - span.since_ns, MINUTE_NS);
	assert_int_equal(model->row_count, 2);
	assert_string_equal(model->rows[0].name, "job-*");
	assert_int_equal(model->rows[0].threads, 60);
	assert_float_equal(model->rows[0].cpu, 0.5, 1e-6);
	assert_float_equal(model->rows[0].trend[0], 0.5, 1e-6);
	assert_int_equal(model->rows[1].threads, SLEEPERS);
	encoder_free(sender.encoder);
	profile_free(sender.profile);
}

TEST(a_flood_shortens_what_is_held_and_leaves_the_present_whole)
{
	CLEANUP(live_buffer_release) struct live_buffer live = { .max_memory = MIB };
	struct sender sender = {};
	const u32 each_second = 2000;

	begin_segment(&sender, START_NS);
	send_snapshot(&sender, &live, START_NS);
	for (u32 second = 1; second <= 60; second++) {
		u64 time_ns = START_NS + second * NS_PER_SEC;
		struct profile_sample sample = { .time_ns = time_ns - NS_PER_MS,
						 .count = 1,
						 .thread = add_thread(sender.profile, 1, "busy") };

		for (u32 i = 0; i < each_second; i++)
			profile_add_sample(sender.profile, &sample);
		send_snapshot(&sender, &live, time_ns);
		assert_in_range(profile_memory(live.timeline.profile), 0, MIB);
	}

	struct time_range span =
		timeline_span(&live.timeline, timeline_end(&live.timeline), 3 * NS_PER_SEC);
	CLEANUP(table_model_freep)
	struct table_model *model =
		table_model_new(&live.timeline, span, (struct table_settings){});

	assert_int_equal(model->quality.delivered, 3 * each_second);
	encoder_free(sender.encoder);
	profile_free(sender.profile);
}

TEST(slices_share_out_each_wait_and_lose_none_of_it)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	u64 seed = 9, total_ns = 0, sliced_ns = 0, time_ns = START_NS;
	u32 thread = add_thread(profile, 1, "waiter");

	for (int i = 0; i < 200; i++) {
		u64 ns = 1 + random_below(&seed, 3 * NS_PER_SEC);

		profile_add_sample(
			profile,
			&(struct profile_sample){
				.time_ns = time_ns += ns,
				.ns = ns,
				.thread = thread,
				.attributes = profile_add_attributes(
					profile, &(struct attribute_set){
							 .values[ATTR_STATE] = STATE_BLOCKED }) });
		total_ns += ns;
	}
	profile->start_ns = START_NS;
	profile->end_ns = time_ns;
	for (u64 since_ns = START_NS, until_ns; since_ns < time_ns; since_ns = until_ns) {
		until_ns = since_ns + 1 + random_below(&seed, 5 * NS_PER_SEC);
		until_ns = MIN(until_ns, time_ns);

		CLEANUP(profile_freep)
		struct profile *slice =
			profile_slice(profile, &(struct slicing){ .range = { since_ns, until_ns },
								  .merge = true });

		assert_int_equal(slice->samples.count, 1);
		assert_int_equal(slice->samples.items[0].ns, until_ns - since_ns);
		sliced_ns += slice->samples.items[0].ns;
	}
	assert_int_equal(sliced_ns, total_ns);
}

TEST(a_span_runs_between_censuses_however_they_fall)
{
	static const u64 milliseconds[] = { 0, 1004, 2009, 4500, 7000, 9500, 9510 };
	CLEANUP(timeline_release) struct timeline timeline = { .profile = profile_new() };

	timeline.profile->start_ns = START_NS - 1;
	timeline.profile->end_ns = START_NS + 10 * NS_PER_SEC;
	for (size_t i = 0; i < ARRAY_SIZE(milliseconds); i++)
		profile_add_usage_time(timeline.profile, START_NS + milliseconds[i] * NS_PER_MS);

	u64 end_ns = timeline_end(&timeline);

	assert_int_equal(end_ns, START_NS + 9510 * NS_PER_MS);
	assert_int_equal(timeline_span(&timeline, end_ns, 3 * NS_PER_SEC).since_ns,
			 START_NS + 7000 * NS_PER_MS);
	assert_int_equal(timeline_span(&timeline, end_ns, NS_PER_SEC).since_ns,
			 START_NS + 7000 * NS_PER_MS);
	assert_int_equal(timeline_span(&timeline, end_ns, MINUTE_NS).since_ns, START_NS - 1);
	assert_int_equal(timeline_next(&timeline, 0), START_NS + 1004 * NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_day_takes_no_more_memory_than_its_first_hour),
		cmocka_unit_test(a_flood_shortens_what_is_held_and_leaves_the_present_whole),
		cmocka_unit_test(slices_share_out_each_wait_and_lose_none_of_it),
		cmocka_unit_test(a_span_runs_between_censuses_however_they_fall),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
