#include "lib/base/demangle.h"
#include "daemon/binary/symbols.h"
#include "tests/unit/unit.h"

#define BASE 0x400000

static const char *name_at(const struct symbol_table *table, u64 offset)
{
	const struct symbol *symbol = symbol_table_find(table, BASE + offset);

	return symbol ? symbol_name(table, symbol) ?: "(unnamed)" : "(none)";
}

static void test_sizes_and_nesting(UNUSED void **state)
{
	CLEANUP(symbol_table_release) struct symbol_table table;

	symbol_table_init(&table, BASE);
	symbol_table_add(&table, BASE + 100, 100, "outer", SYMBOL_LOCAL, true);
	symbol_table_add(&table, BASE + 120, 10, "nested", SYMBOL_LOCAL, true);
	symbol_table_add(&table, BASE + 150, 0, "loop", SYMBOL_LABEL, true);
	symbol_table_add(&table, BASE + 300, 0, "unsized", SYMBOL_EXPORTED, false);
	symbol_table_add(&table, BASE + 400, 0, "described", SYMBOL_EXPORTED, false);
	symbol_table_add(&table, BASE + 400, 20, NULL, SYMBOL_UNNAMED, false);
	symbol_table_add(&table, BASE + 500, 0, "label", SYMBOL_LABEL, true);
	symbol_table_add(&table, BASE + 600, 10, NULL, SYMBOL_UNNAMED, false);
	symbol_table_finish(&table);

	static const struct {
		s64 offset;
		const char *name;
	} expected[] = {
		{ -1, "(none)" },     { 99, "(none)" },	 { 100, "outer" },  { 129, "nested" },
		{ 130, "outer" },     { 160, "outer" },	 { 200, "(none)" }, { 310, "(none)" },
		{ 419, "described" }, { 420, "(none)" }, { 599, "label" },  { 600, "(unnamed)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_string_equal(name_at(&table, expected[i].offset), expected[i].name);
}

static void test_aliases(UNUSED void **state)
{
	CLEANUP(symbol_table_release) struct symbol_table table;

	symbol_table_init(&table, BASE);
	symbol_table_add(&table, BASE, 9, "__libc_free", SYMBOL_EXPORTED, false);
	symbol_table_add(&table, BASE, 9, "cf", SYMBOL_OLD_VERSION, false);
	symbol_table_add(&table, BASE, 9, "free", SYMBOL_EXPORTED, false);
	symbol_table_add(&table, BASE, 9, "f", SYMBOL_LABEL, false);
	symbol_table_add(&table, BASE + 9, 9, "__clone3", SYMBOL_EXPORTED, false);
	symbol_table_add(&table, BASE + 9, 9, "clone3", SYMBOL_LOCAL, false);
	symbol_table_finish(&table);

	assert_string_equal(name_at(&table, 0), "free");
	assert_string_equal(name_at(&table, 9), "clone3");
}

static void test_demangling(UNUSED void **state)
{
	static const char *const pairs[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write" },
		{ "_Zzz", "_Zzz" },
		{ "main", "main" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		AUTO_FREE char *name = demangle(pairs[i][0]);

		assert_string_equal(name, pairs[i][1]);
	}
}

/* Each argument is twice the one before, so in full the name would have gigabytes. */
static void test_a_name_that_explodes_stays_mangled(UNUSED void **state)
{
	AUTO_BUFFER struct buffer name = {};

	buffer_add(&name, "_Z1fI1pIiiE", 11);
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVW"; *digit; digit++)
		buffer_add(&name,
			   (char[]){ 'S', '0', '_', 'I', 'S', *digit, '_', 'S', *digit, '_', 'E' },
			   11);
	buffer_add(&name, "Evv", 4);

	AUTO_FREE char *result = demangle((char *)name.data);

	assert_string_equal(result, (char *)name.data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_sizes_and_nesting),
		cmocka_unit_test(test_aliases),
		cmocka_unit_test(test_demangling),
		cmocka_unit_test(test_a_name_that_explodes_stays_mangled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
