/* Records that no encoder of this version writes, behind checksums that are right. */
#include <errno.h>
#include <string.h>
#include <zstd.h>

#include "lib/encoding/decoder.h"
#include "lib/encoding/records.h"
#include "tests/unit/unit.h"

#define AUTO_PROFILE CLEANUP(profile_freep) struct profile

static int decode_records(struct profile *profile, const void *records, size_t size)
{
	CLEANUP(decoder_freep) struct decoder *decoder = decoder_new(profile);
	size_t bound = ZSTD_compressBound(size);
	AUTO_FREE u8 *packed = xcalloc(bound, 1);
	struct chunk chunk = { .type = CHUNK_DATA, .payload = packed };
	struct error error;

	chunk.size = ZSTD_compress(packed, bound, records, size, 1);
	return decoder_add(decoder, &chunk, &error);
}

/* A record is its type, its length and its fields. */
#define DECODE(profile, ...)                                                                       \
	decode_records(profile, (u8[]){ __VA_ARGS__ }, sizeof((u8[]){ __VA_ARGS__ }))

TEST(what_a_later_version_adds_is_skipped)
{
	AUTO_PROFILE *profile = profile_new();

	assert_int_equal(DECODE(profile, 99, 2, 0xff, 0xff, RECORD_STRING, 1, 'n', RECORD_COUNTER,
				4, 1, 42, 7, 7, RECORD_FUNCTION, 6, 1, 0, 0, 0, FUNCTION_KINDS, 0),
			 0);
	assert_int_equal(profile_counter_sum(profile, "n"), 42);
	assert_int_equal(profile_function(profile, 1)->kind, FUNCTION_NATIVE);
}

TEST(an_id_must_be_defined_before_its_use)
{
	AUTO_PROFILE *profile = profile_new();

	assert_int_equal(DECODE(profile, RECORD_FRAME, 3, 0, 0, 0), 0);
	assert_int_equal(DECODE(profile, RECORD_FRAME, 3, 1, 0, 0), -EBADMSG);

	/* Rows, period, time, thread, stack, count, and the rest of the weight. */
	assert_int_equal(DECODE(profile, RECORD_SAMPLES, 7, 1, 0, 0, 1, 0, 1, 0), -EBADMSG);
	assert_int_equal(DECODE(profile, RECORD_SAMPLES, 7, 1, 0, 0, 0, 1, 1, 0), -EBADMSG);
	assert_int_equal(profile->samples.count, 0);
	assert_int_equal(DECODE(profile, RECORD_SAMPLES, 7, 1, 0, 0, 0, 0, 1, 0), 0);
	assert_int_equal(profile->samples.count, 1);
}

TEST(ids_end_with_their_segment)
{
	AUTO_PROFILE *profile = profile_new();

	assert_int_equal(
		DECODE(profile, RECORD_STRING, 1, 'n', RECORD_SEGMENT, 0, RECORD_COUNTER, 2, 1, 1),
		-EBADMSG);
}

TEST(a_stack_stands_on_an_earlier_one)
{
	AUTO_PROFILE *profile = profile_new();

	/* Rows, the distance to the parent, and the frame. */
	assert_int_equal(DECODE(profile, RECORD_STACKS, 3, 1, 1, 0), 0);
	assert_int_equal(DECODE(profile, RECORD_STACKS, 3, 1, 0, 0), -EBADMSG);
	assert_int_equal(DECODE(profile, RECORD_STACKS, 3, 1, 2, 0), -EBADMSG);
}

TEST(a_record_must_hold_its_fields_and_fit_its_chunk)
{
	AUTO_PROFILE *profile = profile_new();

	assert_int_equal(DECODE(profile, RECORD_STRING, 2, 'n'), -EBADMSG);
	assert_int_equal(DECODE(profile, RECORD_FRAME, 2, 0, 0), -EBADMSG);
	assert_int_equal(DECODE(profile, RECORD_SAMPLES, 7, 2, 0, 0, 0, 0, 1, 0), -EBADMSG);
	/* A line number of 2^32. */
	assert_int_equal(DECODE(profile, RECORD_FRAME, 7, 0, 0x80, 0x80, 0x80, 0x80, 0x10, 0),
			 -EBADMSG);
}

TEST(a_chunk_may_unpack_only_to_the_limit)
{
	AUTO_PROFILE *profile = profile_new();
	AUTO_FREE u8 *empty_records = xcalloc(CHUNK_MAX_SIZE + 2, 1);

	assert_int_equal(decode_records(profile, empty_records, CHUNK_MAX_SIZE), 0);
	assert_int_equal(decode_records(profile, empty_records, CHUNK_MAX_SIZE + 2), -EBADMSG);
}

TEST(only_data_chunks_must_be_zstd)
{
	AUTO_PROFILE *profile = profile_new();
	CLEANUP(decoder_freep) struct decoder *decoder = decoder_new(profile);
	struct chunk chunk = { .type = CHUNK_MESSAGE, .payload = (const u8 *)"{}", .size = 2 };
	struct error error;

	assert_int_equal(decoder_add(decoder, &chunk, &error), 0);
	chunk.type = CHUNK_DATA;
	assert_int_equal(decoder_add(decoder, &chunk, &error), -EBADMSG);
}

TEST(a_profile_past_the_memory_limit_is_refused)
{
	AUTO_PROFILE *profile = profile_new();

	/* As if that much had been read, so that the test need not allocate it. */
	profile->strings.bytes = DECODER_MAX_MEMORY - 4 * KIB;
	assert_int_equal(DECODE(profile, RECORD_STRING, 1, 'n'), 0);
	profile->strings.bytes += 4 * KIB;
	assert_int_equal(DECODE(profile, RECORD_STRING, 1, 'n'), -EFBIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_a_later_version_adds_is_skipped),
		cmocka_unit_test(an_id_must_be_defined_before_its_use),
		cmocka_unit_test(ids_end_with_their_segment),
		cmocka_unit_test(a_stack_stands_on_an_earlier_one),
		cmocka_unit_test(a_record_must_hold_its_fields_and_fit_its_chunk),
		cmocka_unit_test(a_chunk_may_unpack_only_to_the_limit),
		cmocka_unit_test(only_data_chunks_must_be_zstd),
		cmocka_unit_test(a_profile_past_the_memory_limit_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
