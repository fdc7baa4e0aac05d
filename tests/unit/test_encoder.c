/* What the encoder writes, the decoder gives back; and no damage to it goes unnoticed. */
#include <errno.h>
#include <string.h>

#include "lib/encoding/decoder.h"
#include "lib/encoding/encoder.h"
#include "lib/encoding/records.h"
#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"

#define AUTO_PROFILE CLEANUP(profile_freep) struct profile

struct recording {
	struct buffer stream;
	struct description written;
	VECTOR(size_t) flush_ends;
};

static void recording_release(struct recording *recording)
{
	buffer_release(&recording->stream);
	description_release(&recording->written);
	free(recording->flush_ends.items);
}

#define AUTO_RECORDING CLEANUP(recording_release) struct recording

/* Segment N starts at second N + 1, and each of its flushes comes a nanosecond later. */
static struct recording record(u64 seed, int segments, int flushes, size_t samples_per_flush)
{
	struct recording recording = {};

	stream_add_header(&recording.stream);
	for (int segment = 0; segment < segments; segment++) {
		AUTO_PROFILE *profile = profile_new();
		CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);

		profile->start_ns = profile->end_ns = (segment + 1) * NS_PER_SEC;
		profile->period_ns = 5025125;
		profile->grouping = GROUP_POOL;
		profile->host = profile_add_string(profile, "host");
		profile->target = profile_add_string(profile, "target");
		for (int flush = 0; flush < flushes; flush++) {
			add_random_samples(profile, &seed, samples_per_flush);
			describe(profile, &recording.written);
			profile->end_ns++;
			encoder_flush(encoder, segment == segments - 1 && flush == flushes - 1,
				      &recording.stream);
			VECTOR_PUSH(&recording.flush_ends, recording.stream.size);
		}
	}
	return recording;
}

static void assert_same_bytes(const struct buffer *a, const struct buffer *b)
{
	assert_int_equal(a->size, b->size);
	assert_true(!a->size || memcmp(a->data, b->data, a->size) == 0);
}

static void assert_round_trip(u64 seed, int segments, int flushes, size_t samples_per_flush)
{
	AUTO_RECORDING recording = record(seed, segments, flushes, samples_per_flush);
	AUTO_PROFILE *profile = profile_new();
	CLEANUP(description_release) struct description read = {};
	struct error error;

	assert_int_equal(
		decode_bytes(recording.stream.data, recording.stream.size, profile, &error), 1);
	describe(profile, &read);
	assert_same_bytes(&read.samples, &recording.written.samples);
	assert_same_bytes(&read.usage, &recording.written.usage);
	assert_int_equal(profile_counter_sum(profile, COUNTER_TAKEN),
			 samples_per_flush * flushes * segments);
	assert_int_equal(profile->start_ns, NS_PER_SEC);
	assert_int_equal(profile->end_ns, segments * NS_PER_SEC + flushes);
	assert_int_equal(profile->period_ns, 5025125);
	assert_int_equal(profile->grouping, GROUP_POOL);
	assert_string_equal(profile_string(profile, profile->host), "host");
	assert_string_equal(profile_string(profile, profile->target), "target");
}

TEST(random_recordings_round_trip)
{
	for (int seed = 0; seed < 200; seed++)
		assert_round_trip(seed, 1 + seed % 3, 1 + seed % 5, seed);
}

TEST(a_flush_of_several_chunks_round_trips)
{
	assert_round_trip(1, 1, 1, 70000);
}

TEST(a_recording_cut_anywhere_gives_its_whole_chunks)
{
	AUTO_RECORDING recording = record(1, 2, 3, 9);
	size_t whole = 0;

	for (size_t size = 0; size < recording.stream.size; size++) {
		AUTO_PROFILE *profile = profile_new();
		struct error error;

		whole += size == recording.flush_ends.items[whole];
		assert_int_equal(decode_bytes(recording.stream.data, size, profile, &error), 0);
		assert_int_equal(profile->samples.count, 9 * whole);
	}
	assert_int_equal(whole, 5);
}

TEST(every_flipped_bit_is_an_error)
{
	AUTO_RECORDING recording = record(2, 2, 2, 4);
	struct buffer *stream = &recording.stream;

	for (size_t bit = 0; bit < stream->size * 8; bit++) {
		AUTO_PROFILE *profile = profile_new();
		struct error error = {};

		stream->data[bit / 8] ^= 1 << bit % 8;
		assert_true(decode_bytes(stream->data, stream->size, profile, &error) < 0);
		assert_string_not_equal(error.text, "");
		stream->data[bit / 8] ^= 1 << bit % 8;
	}
}

TEST(a_flush_repeats_nothing)
{
	AUTO_PROFILE *profile = profile_new();
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);
	AUTO_BUFFER struct buffer out = {};
	u64 seed = 3;

	add_random_samples(profile, &seed, 1000);
	encoder_flush(encoder, false, &out);
	out.size = 0;
	encoder_flush(encoder, false, &out);
	assert_in_range(out.size, 1, 48);
}

TEST(a_string_past_the_limit_is_cut)
{
	AUTO_PROFILE *written = profile_new();
	AUTO_PROFILE *read = profile_new();
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(written);
	AUTO_FREE char *text = xasprintf("%*s", (int)RECORD_MAX_STRING + 1, "");
	AUTO_BUFFER struct buffer out = {};
	struct error error;

	written->host = profile_add_string(written, text);
	stream_add_header(&out);
	encoder_flush(encoder, true, &out);
	assert_int_equal(decode_bytes(out.data, out.size, read, &error), 1);
	assert_int_equal(strlen(profile_string(read, read->host)), RECORD_MAX_STRING);
}

TEST(a_stack_past_the_depth_limit_is_refused)
{
	for (u32 depth = PROFILE_MAX_DEPTH; depth <= PROFILE_MAX_DEPTH + 1; depth++) {
		AUTO_PROFILE *written = profile_new();
		AUTO_PROFILE *read = profile_new();
		CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(written);
		AUTO_BUFFER struct buffer out = {};
		struct error error;

		for (u32 i = 0, stack = 0; i < depth; i++)
			stack = profile_add_stack(written, stack, profile_add_marker(written, "f"));
		stream_add_header(&out);
		encoder_flush(encoder, true, &out);
		assert_int_equal(decode_bytes(out.data, out.size, read, &error),
				 depth == PROFILE_MAX_DEPTH ? 1 : -EBADMSG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_recordings_round_trip),
		cmocka_unit_test(a_flush_of_several_chunks_round_trips),
		cmocka_unit_test(a_recording_cut_anywhere_gives_its_whole_chunks),
		cmocka_unit_test(every_flipped_bit_is_an_error),
		cmocka_unit_test(a_flush_repeats_nothing),
		cmocka_unit_test(a_string_past_the_limit_is_cut),
		cmocka_unit_test(a_stack_past_the_depth_limit_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
