/* Buffers and cursors. */
#include <string.h>

#include "lib/base/buffer.h"
#include "lib/base/cursor.h"
#include "tests/unit/unit.h"

/* The examples of the DWARF 5 standard, section 7.6. */
TEST(leb128_matches_the_dwarf_standard)
{
	static const struct {
		const char *bytes;
		size_t size;
		bool is_signed;
		s64 value;
	} cases[] = {
		{ "\x02", 1, false, 2 },       { "\x7f", 1, false, 127 },
		{ "\x80\x01", 2, false, 128 }, { "\xb9\x64", 2, false, 12857 },
		{ "\x7e", 1, true, -2 },       { "\xff\x00", 2, true, 127 },
		{ "\x81\x7f", 2, true, -127 }, { "\x80\x7f", 2, true, -128 },
		{ "\xff\x7e", 2, true, -129 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cursor in = cursor_on(cases[i].bytes, cases[i].size);
		AUTO_BUFFER struct buffer out = {};

		assert_int_equal(cursor_leb128(&in, cases[i].is_signed), cases[i].value);
		assert_int_equal(cursor_left(&in), 0);
		assert_false(in.failed);
		if (cases[i].is_signed)
			continue;
		buffer_add_varint(&out, cases[i].value);
		assert_int_equal(out.size, cases[i].size);
		assert_memory_equal(out.data, cases[i].bytes, out.size);
	}
}

TEST(signed_leb128_reaches_the_smallest_number)
{
	struct cursor in = cursor_on("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f", 10);

	assert_int_equal(cursor_leb128(&in, true), INT64_MIN);
}

TEST(varints_round_trip_and_fail_when_cut)
{
	u64 seed = 1;

	for (int i = 0; i < 10000; i++) {
		u64 value = i ? random_magnitude(&seed) : UINT64_MAX;
		AUTO_BUFFER struct buffer out = {};

		buffer_add_varint(&out, value);
		for (size_t size = 0; size <= out.size; size++) {
			struct cursor in = cursor_on(out.data, size);
			u64 read = cursor_varint(&in);

			assert_int_equal(in.failed, size < out.size);
			assert_true(in.failed || read == value);
		}
	}
}

TEST(an_endless_varint_fails)
{
	struct cursor in = cursor_on("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11);

	assert_int_equal(cursor_varint(&in), 0);
	assert_true(in.failed);
}

TEST(a_cursor_stays_failed_after_a_read_past_its_end)
{
	struct cursor in = cursor_on("\x01\x02\x03\x04\x05", 5);

	assert_int_equal(cursor_fixed(&in, 3), 0x030201);
	assert_false(in.failed);
	assert_int_equal(cursor_fixed(&in, 4), 0);
	assert_int_equal(cursor_byte(&in), 0);
	assert_true(in.failed);
}

TEST(a_slice_holds_only_its_own_bytes)
{
	struct cursor in = cursor_on("abc", 3), slice = cursor_slice(&in, 1);

	assert_int_equal(cursor_byte(&slice), 'a');
	assert_int_equal(cursor_byte(&slice), 0);
	assert_true(slice.failed);
	assert_int_equal(cursor_byte(&in), 'b');
	assert_false(in.failed);

	slice = cursor_slice(&in, UINT64_MAX);
	assert_true(in.failed && slice.failed);
	assert_int_equal(cursor_left(&slice), 0);
}

TEST(a_buffer_is_a_queue_of_bytes)
{
	AUTO_BUFFER struct buffer buffer = {};
	u64 seed = 2, added = 0, dropped = 0;

	for (int round = 0; round < 500; round++) {
		u8 bytes[300];
		size_t size = random_below(&seed, sizeof(bytes));

		for (size_t i = 0; i < size; i++)
			bytes[i] = added++ % 251;
		buffer_add(&buffer, bytes, size);

		size = random_below(&seed, buffer.size / 4 + 1);
		buffer_drop(&buffer, size);
		dropped += size;

		assert_int_equal(buffer.size, added - dropped);
		for (size_t i = 0; i < buffer.size; i++)
			assert_int_equal(buffer.data[i], (dropped + i) % 251);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(leb128_matches_the_dwarf_standard),
		cmocka_unit_test(signed_leb128_reaches_the_smallest_number),
		cmocka_unit_test(varints_round_trip_and_fail_when_cut),
		cmocka_unit_test(an_endless_varint_fails),
		cmocka_unit_test(a_cursor_stays_failed_after_a_read_past_its_end),
		cmocka_unit_test(a_slice_holds_only_its_own_bytes),
		cmocka_unit_test(a_buffer_is_a_queue_of_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
