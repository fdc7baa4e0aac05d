#include "daemon/ipc/segment.h"
#include "tests/unit/unit.h"

#define S(seconds) ((seconds)*NS_PER_SEC)

static void assert_placed(struct segment_id first, struct segment_id second, struct segment_id now,
			  u64 first_from, u64 second_from)
{
	struct segment items[] = { { .id = first }, { .id = second } };

	segments_place(&(segment_list){ items, 2, 2 }, &now);
	assert_int_equal(items[0].from_ns, S(first_from));
	assert_int_equal(items[1].from_ns, S(second_from));
	assert_int_equal(first.start_ns + items[0].shift_ns, S(first_from));
	assert_true(items[0].until_ns <= items[1].from_ns && items[1].until_ns <= now.start_ns);
}

static struct segment_id at(u64 clock, u64 boot, u64 uptime)
{
	return (struct segment_id){ .start_ns = S(clock), .boot = boot, .uptime_ns = S(uptime) };
}

TEST(a_step_of_the_clock_moves_all_of_its_boot)
{
	assert_placed(at(9000, 1, 10), at(5100, 1, 110), at(5150, 1, 160), 5000, 5100);
	assert_placed(at(1000, 1, 10), at(5100, 1, 110), at(5150, 1, 160), 5000, 5100);
}

TEST(a_suspend_and_a_reboot_leave_their_gaps)
{
	assert_placed(at(1000, 1, 10), at(5000, 1, 4010), at(5050, 1, 4060), 1000, 5000);
	assert_placed(at(1000, 1, 900), at(5000, 2, 10), at(5050, 2, 60), 1000, 5000);
}

TEST(a_boot_with_an_earlier_clock_still_comes_later)
{
	assert_placed(at(9000, 1, 10), at(9100, 1, 110), at(5000, 2, 5), 4780, 4880);
}

TEST(only_exact_names_are_segments)
{
	static const char *const others[] = {
		"",
		"notes.txt",
		"0000000001-2-0000000000000003-4.data.old",
		"1-2-0000000000000003-4.data",
		"0000000001-2-0000000000000003",
		"0000000001-18446744073709551615-0000000000000003-4.data",
	};
	struct segment_id id;

	assert_true(segment_parse_name("0000000001-2-f00000000000000a-4.data", &id));
	assert_memory_equal(&id, (&(struct segment_id){ 1, 2, 0xf00000000000000a, 4, 0, 0, 0 }),
			    sizeof(id));
	assert_true(segment_parse_name("0000000001-2-000000000000000a-4-5-6-7.thin", &id));
	assert_memory_equal(&id, (&(struct segment_id){ 1, 2, 0xa, 4, 5, 6, 7 }), sizeof(id));
	assert_false(segment_parse_name("0000000009-2-000000000000000a-4-5-6-7.thin", &id));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(segment_parse_name(others[i], &id));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_step_of_the_clock_moves_all_of_its_boot),
		cmocka_unit_test(a_suspend_and_a_reboot_leave_their_gaps),
		cmocka_unit_test(a_boot_with_an_earlier_clock_still_comes_later),
		cmocka_unit_test(only_exact_names_are_segments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
