#include <errno.h>
#include <string.h>

#include "lib/encoding/chunk.h"
#include "tests/unit/unit.h"

#define AUTO_READER CLEANUP(chunk_reader_release) struct chunk_reader

static int first_chunk(struct chunk_reader *reader)
{
	struct chunk chunk;
	struct error error;

	return chunk_reader_next(reader, &chunk, &error);
}

/* 0xcbf43926 is the published check value of CRC-32. */
TEST(the_bytes_of_a_stream_are_fixed)
{
	AUTO_BUFFER struct buffer out = {};

	stream_add_header(&out);
	chunk_add(&out, CHUNK_MESSAGE, "123456789", 9);
	assert_int_equal(out.size, 12 + 16 + 9);
	assert_memory_equal(out.data, "\x89THPROF\n\1\0\0\0\2\0\0\0\x09\0\0\0\x26\x39\xf4\xcb", 24);
	assert_memory_equal(out.data + 28, "123456789", 9);
}

TEST(chunks_come_out_the_same_however_the_bytes_arrive)
{
	AUTO_BUFFER struct buffer stream = {};
	AUTO_READER reader = {};
	u8 payload[200];
	u64 seed = 1;
	size_t next_size = 0;
	int ends[2];

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = random_next(&seed);
	stream_add_header(&stream);
	for (size_t size = 0; size < sizeof(payload); size++)
		chunk_add(&stream, CHUNK_DATA, payload, size);

	assert_int_equal(pipe(ends), 0);
	while (stream.size) {
		size_t size = 1 + (random_next(&seed) >> (55 + random_below(&seed, 9)));
		struct chunk chunk;
		struct error error;
		int r;

		size = MIN(size, stream.size);
		assert_int_equal(write(ends[1], stream.data, size), size);
		buffer_drop(&stream, size);
		assert_int_equal(chunk_reader_fill(&reader, ends[0]), size);
		while ((r = chunk_reader_next(&reader, &chunk, &error)) > 0) {
			assert_int_equal(chunk.size, next_size++);
			assert_memory_equal(chunk.payload, payload, chunk.size);
		}
		assert_int_equal(r, 0);
	}
	assert_int_equal(next_size, sizeof(payload));
	close(ends[0]);
	close(ends[1]);
}

TEST(another_format_is_known_by_its_first_byte)
{
	AUTO_READER reader = {};

	buffer_add_byte(&reader.input, 'P');
	assert_int_equal(first_chunk(&reader), -EMEDIUMTYPE);
}

TEST(a_newer_version_asks_for_an_upgrade)
{
	AUTO_READER reader = {};
	struct chunk chunk;
	struct error error;

	stream_add_header(&reader.input);
	reader.input.data[STREAM_MAGIC_SIZE] = STREAM_VERSION_TYPED + 1;
	assert_int_equal(chunk_reader_next(&reader, &chunk, &error), -EPROTONOSUPPORT);
	assert_non_null(strstr(error.text, "upgrade"));
}

TEST(an_oversized_chunk_is_refused_before_its_payload_arrives)
{
	for (size_t size = 8; size <= 9; size++) {
		AUTO_READER reader = { .max_size = 8 };

		stream_add_header(&reader.input);
		chunk_add(&reader.input, CHUNK_MESSAGE, "123456789", size);
		reader.input.size -= size;
		assert_int_equal(first_chunk(&reader), size == 8 ? 0 : -EBADMSG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_bytes_of_a_stream_are_fixed),
		cmocka_unit_test(chunks_come_out_the_same_however_the_bytes_arrive),
		cmocka_unit_test(another_format_is_known_by_its_first_byte),
		cmocka_unit_test(a_newer_version_asks_for_an_upgrade),
		cmocka_unit_test(an_oversized_chunk_is_refused_before_its_payload_arrives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
