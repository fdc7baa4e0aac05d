#include <string.h>

#include "lib/elf/symbols.h"
#include "lib/base/demangle.h"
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
		{ "_ZN4grid5relaxEi._omp_fn.0", "grid::relax._omp_fn.0" },
		{ "_Z1fv.part.0.llvm.7.cold", "f.part.0.cold" },
		{ "_ZZ4mainENKUliE0_clEi", "main::{lambda(int)#2}::operator()" },
		{ "_ZN12_GLOBAL__N_11AcviEv", "(anonymous namespace)::A::operator int" },
		{ "_ZZ3foovEN1A3runEv", "foo()::A::run" },
		{ "_ZZ3foovEN1A3runE_0v.cold", "foo()::A::run.2.cold" },
		{ "_ZZ3foovEN1A3runE__10_v", "foo()::A::run.12" },
		{ "_ZZ3foovEN1A3runEZ3barvEN1B1CE_0", "foo()::A::run" },
		{ "_ZN3app13$LT$a..b$GT$x17h0123456789abcdefE.cold.1", "app::<a::b>x.cold.1" },
		{ "_RNCNvCs1234_3foo3bars_0B3_.llvm.123", "foo::bar::{closure#1}" },
		{ "_ZN4java4lang6String6lengthEJiv", "java.lang.String.length" },
		{ "_ZN1a1fIN1b1cEJiEEEvv", "a::f<b::c, int>" },
		{ "_D3foo1S3runMxFiZi", "foo.S.run" },
		{ "_D3foo3barFiZ3bazMFZv.part.0", "foo.bar(int).baz.part.0" },
		{ "_D3std5stdio__T7writelnTAyaZQnFNfQjZv@plt",
		  "std.stdio.writeln!(immutable(char)[]).writeln@plt" },
		{ "_Dmain", "D main" },
		{ "_DYNAMIC", "_DYNAMIC" },
		{ "bpf_map__fd", "bpf_map__fd" },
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

/* Each type is a map from the one before to the one before. */
static void test_so_does_one_of_d(UNUSED void **state)
{
	AUTO_BUFFER struct buffer name = {};

	buffer_add(&name, "_D1fFHiiHQeQg", 13);
	for (int i = 0; i < 60; i++)
		buffer_add(&name, "HQgQi", 5);
	buffer_add(&name, "Zv", 3);

	AUTO_FREE char *result = demangle((char *)name.data);
	AUTO_FREE char *shorter = demangle("_D1fFHiiHQeQgHQgQiZv");

	assert_string_equal(result, (char *)name.data);
	assert_string_equal(shorter, "f");
}

static void test_ada(UNUSED void **state)
{
	static const char *const pairs[][2] = {
		{ "pkg__proc__inner.0", "pkg.proc.inner" },
		{ "pkg__proc__2.isra.0", "pkg.proc.isra.0" },
		{ "pkg__Oadd@plt", "pkg.\"+\"@plt" },
		{ "pkg__tSO__2", "pkg.t'Output" },
		{ "aSO__aSO__aSO__aSO__aSO", "aSO__aSO__aSO__aSO__aSO" },
		{ "pkg__tIP", "pkg__tIP" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		AUTO_FREE char *name = demangle_ada(pairs[i][0]);

		assert_string_equal(name, pairs[i][1]);
	}
}

static void test_only_a_clones_suffix_is_taken_for_one(UNUSED void **state)
{
	assert_int_equal(length_without_clone("relax._omp_fn.0"), strlen("relax"));
	assert_int_equal(length_without_clone("a::f<T...>.actor.cold"), strlen("a::f<T...>"));
	assert_int_equal(length_without_clone("pkg.proc.isra.0"), strlen("pkg.proc"));
	assert_int_equal(length_without_clone("main.part"), strlen("main.part"));
	assert_int_equal(length_without_clone(""), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_sizes_and_nesting),
		cmocka_unit_test(test_aliases),
		cmocka_unit_test(test_demangling),
		cmocka_unit_test(test_a_name_that_explodes_stays_mangled),
		cmocka_unit_test(test_so_does_one_of_d),
		cmocka_unit_test(test_ada),
		cmocka_unit_test(test_only_a_clones_suffix_is_taken_for_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
