/* What a relay passes on is what a decoder and a filter by time would give. */
#include "lib/encoding/encoder.h"
#include "lib/encoding/relay.h"
#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"

#define AUTO_PROFILE CLEANUP(profile_freep) struct profile
#define AUTO_DESCRIPTION CLEANUP(description_release) struct description

#define SAMPLES_PER_FLUSH 500

/* Two segments, with a sample each millisecond from the first second on. */
static struct buffer record(bool wall, const char *marker)
{
	struct buffer stream = {};
	u64 seed = 1, time_ns = NS_PER_SEC;

	stream_add_header(&stream);
	for (int segment = 0; segment < 2; segment++) {
		AUTO_PROFILE *profile = profile_new();
		CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);

		profile->period_ns = NS_PER_MS;
		profile->host = profile_add_string(profile, "host");
		profile_add_marker(profile, marker);
		for (int flush = 0; flush < 3; flush++) {
			add_random_samples(profile, &seed, SAMPLES_PER_FLUSH);
			for (size_t i = 0; i < profile->samples.count; i++, time_ns += NS_PER_MS) {
				profile->samples.items[i].time_ns = time_ns;
				profile->samples.items[i].count = 1;
			}
			profile_is_wall(profile) = wall;
			profile->end_ns = time_ns;
			encoder_flush(encoder, false, &stream);
		}
	}
	return stream;
}

/* Takes over the stream. */
static bool relay_all(struct relay *relay, struct buffer stream, struct buffer *out)
{
	CLEANUP(chunk_reader_release) struct chunk_reader reader = { .input = stream };
	struct chunk chunk;
	struct error error;

	stream_add_header(out);
	while (chunk_reader_next(&reader, &chunk, &error) > 0)
		if (!relay_add(relay, &chunk, out))
			return false;
	return true;
}

static void keep_range(struct profile *profile, const struct relay *relay)
{
	size_t kept = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample sample = profile->samples.items[i];

		sample.time_ns += relay->shift_ns;
		if (sample.time_ns >= relay->since_ns && sample.time_ns < relay->until_ns)
			profile->samples.items[kept++] = sample;
	}
	profile->samples.count = kept;
}

static void assert_relays(u64 since_ms, u64 count)
{
	CLEANUP(relay_release)
	struct relay relay = {
		.shift_ns = -NS_PER_SEC,
		.since_ns = since_ms * NS_PER_MS,
		.until_ns = (since_ms + count) * NS_PER_MS,
	};
	AUTO_PROFILE *decoded = profile_new(), *relayed = profile_new();
	AUTO_DESCRIPTION expected = {}, got = {};
	AUTO_BUFFER struct buffer out = {};
	struct buffer stream = record(false, MARKER_TRUNCATED);
	struct error error;

	assert_int_equal(decode_bytes(stream.data, stream.size, decoded, &error), 0);
	assert_true(relay_all(&relay, stream, &out));
	assert_int_equal(decode_bytes(out.data, out.size, relayed, &error), 0);
	keep_range(decoded, &relay);
	describe(decoded, &expected);
	describe(relayed, &got);

	assert_int_equal(relayed->samples.count, count);
	assert_int_equal(got.samples.size, expected.samples.size);
	assert_memory_equal(got.samples.data, expected.samples.data, expected.samples.size);
	assert_true(relayed->threads.count <= count + 1);
	assert_int_equal(relay.samples, count);
	assert_int_equal(relay.period_ns, NS_PER_MS);
	assert_int_equal(relay.reached_ns, 3 * NS_PER_SEC);
	assert_string_equal(relay.host, "host");
}

TEST(a_range_has_its_samples_and_only_their_threads)
{
	assert_relays(0, 3000);
	assert_relays(700, 1900);
	assert_relays(1499, 2);
}

TEST(waits_and_lost_samples_are_left_to_a_decoder)
{
	for (int wall = 0; wall < 2; wall++) {
		CLEANUP(relay_release) struct relay relay = { .until_ns = UINT64_MAX };
		AUTO_BUFFER struct buffer out = {};

		assert_false(
			relay_all(&relay, record(wall, wall ? MARKER_BLOCKED : MARKER_LOST), &out));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_range_has_its_samples_and_only_their_threads),
		cmocka_unit_test(waits_and_lost_samples_are_left_to_a_decoder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
