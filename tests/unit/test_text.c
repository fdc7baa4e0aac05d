#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "lib/base/text.h"
#include "tests/unit/unit.h"

/* glibc's decoder, which also takes the numbers past the last character of Unicode. */
static size_t libc_decode(const char *text, u32 *character)
{
	wchar_t wide;
	size_t length = mbrtowc(&wide, text, strlen(text), &(mbstate_t){});

	if (length > 4 || wide > 0x10ffff) {
		*character = TEXT_REPLACEMENT;
		return 1;
	}
	*character = wide;
	return length;
}

TEST(decoding_agrees_with_libc)
{
	static const u8 tails[] = { 0x00, 0x7f, 0x80, 0xbf, 0xc0 };

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int start = 0x100; start <= 0xffff; start++) {
		for (size_t i = 0; i < ARRAY_SIZE(tails) * ARRAY_SIZE(tails); i++) {
			const char text[] = { start >> 8, start & 0xff,
					      tails[i / ARRAY_SIZE(tails)],
					      tails[i % ARRAY_SIZE(tails)], 0 };
			u32 ours, theirs;

			assert_int_equal(text_decode(text, &ours), libc_decode(text, &theirs));
			assert_int_equal(ours, theirs);
		}
	}
}

TEST(printable_text_has_nothing_that_a_terminal_acts_on)
{
	char text[] = "a\n\033[1m\x7f|\xc2\x9b|\xe2\x80\xa8|\xe2\x82\xac|\xef\xbf\xbd|\xe2\x82";

	text_make_printable(text);
	assert_string_equal(text, "a  [1m | | |\xe2\x82\xac|\xef\xbf\xbd|??");
}

TEST(conversion_replaces_only_invalid_bytes)
{
	AUTO_FREE char *text = text_to_utf8("\n\xc3\xa9\xc3");

	assert_string_equal(text, "\n\xc3\xa9\xef\xbf\xbd");
}

TEST(any_bytes_become_valid_utf8)
{
	u64 seed = 1;

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 20000; round++) {
		char text[16] = "";

		for (size_t i = 0; i + 1 < sizeof(text); i++)
			text[i] = (char)(1 + random_below(&seed, 255));

		AUTO_FREE char *converted = text_to_utf8(text);

		text_make_printable(text);
		assert_in_range(mbstowcs(NULL, converted, 0), 1, sizeof(text));
		assert_int_equal(mbstowcs(NULL, text, 0), mbstowcs(NULL, converted, 0));
	}
}

TEST(prefixes_suffixes_and_base_names)
{
	assert_true(text_starts_with("lost.ring", "lost."));
	assert_false(text_starts_with("lost", "lost."));
	assert_true(text_ends_with("libc.so", ".so"));
	assert_false(text_ends_with("so", ".so"));
	assert_string_equal(text_basename("/usr/bin/env"), "env");
	assert_string_equal(text_basename("[vdso]"), "[vdso]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decoding_agrees_with_libc),
		cmocka_unit_test(printable_text_has_nothing_that_a_terminal_acts_on),
		cmocka_unit_test(conversion_replaces_only_invalid_bytes),
		cmocka_unit_test(any_bytes_become_valid_utf8),
		cmocka_unit_test(prefixes_suffixes_and_base_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
