#include "cli/formats/html/packed.h"

#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/alloc.h"

/* Higher levels take twice as long for a few percent. */
#define LEVEL 4

/* Whole groups of three, so that only the last block is padded. */
#define BLOCK_SIZE (3 * 4096)

struct packed {
	FILE *out;
	z_stream zlib;
	u8 block[BLOCK_SIZE];
};

static void put_base64(FILE *out, const u8 *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char text[BLOCK_SIZE / 3 * 4], *end = text;

	for (size_t at = 0; at < size; at += 3) {
		size_t present = MIN(size - at, 3);
		u32 group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (i < present ? bytes[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*end++ = i <= present ? digits[group >> (18 - 6 * i) & 63] : '=';
	}
	fwrite(text, 1, end - text, out);
}

static void put_block(struct packed *packed)
{
	put_base64(packed->out, packed->block, BLOCK_SIZE - packed->zlib.avail_out);
	packed->zlib.next_out = packed->block;
	packed->zlib.avail_out = BLOCK_SIZE;
}

static ssize_t packed_write(void *cookie, const char *bytes, size_t size)
{
	struct packed *packed = cookie;

	packed->zlib.next_in = (const u8 *)bytes;
	for (size_t left = size; left;) {
		packed->zlib.avail_in = MIN(left, GIB);
		left -= packed->zlib.avail_in;
		deflate(&packed->zlib, Z_NO_FLUSH);
		left += packed->zlib.avail_in;
		if (!packed->zlib.avail_out)
			put_block(packed);
	}
	return (ssize_t)size;
}

static int packed_close(void *cookie)
{
	AUTO_FREE struct packed *packed = cookie;

	while (deflate(&packed->zlib, Z_FINISH) == Z_OK)
		put_block(packed);
	put_block(packed);
	deflateEnd(&packed->zlib);
	return 0;
}

FILE *packed_open(FILE *out)
{
	struct packed *packed = xcalloc(1, sizeof(*packed));

	packed->out = out;
	/* With these arguments, it can only fail for want of memory. */
	allocated(deflateInit(&packed->zlib, LEVEL) == Z_OK ? packed : NULL);
	packed->zlib.next_out = packed->block;
	packed->zlib.avail_out = BLOCK_SIZE;
	return allocated(fopencookie(
		packed, "w",
		(cookie_io_functions_t){ .write = packed_write, .close = packed_close }));
}
