/* The program of "make demo": a reader feeds three parsers, one of which meets costlier input. */
#include "tests/workloads/workload.h"

FRAME void split_fields(void)
{
	burn(2);
}

FRAME void unescape_string(void)
{
	burn(4);
}

FRAME void parse_record(int has_escapes)
{
	split_fields();
	if (has_escapes)
		unescape_string();
}

FRAME void *parser_main(void *number_of_parser)
{
	char name[32];

	snprintf(name, sizeof(name), "parser-%ld", (long)number_of_parser);
	prctl(PR_SET_NAME, name);
	for (int record = 0; record < 200; record++)
		parse_record((long)number_of_parser == 2);
	return NULL;
}

FRAME void *reader_main(void *argument)
{
	static char bytes[1 << 16];

	prctl(PR_SET_NAME, "reader");
	FOR_MS (300)
		check(syscall(SYS_getrandom, bytes, sizeof(bytes), 0) > 0, "getrandom");
	return argument;
}

int main(void)
{
	pthread_t threads[] = {
		start_thread_at(reader_main, NULL),
		start_thread_at(parser_main, (void *)1),
		start_thread_at(parser_main, (void *)2),
		start_thread_at(parser_main, (void *)3),
	};

	for (size_t i = 0; i < sizeof(threads) / sizeof(threads[0]); i++)
		pthread_join(threads[i], NULL);
	return 0;
}
