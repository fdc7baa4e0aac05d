#include "cli/options/options.h"

#include <stdarg.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"

int usage_error(const char *command, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return log_error(EXIT_USAGE, "%s; see \"thprofctl %s --help\"", text, command);
}

int next_option(int argc, char **argv, const char *short_options, const struct option *options)
{
	bool in_order = short_options[0] == '+';
	AUTO_FREE char *quiet = xasprintf("%s:%s", in_order ? "+" : "", short_options + in_order);
	int option = getopt_long(argc, argv, quiet, options, NULL);

	if (option == ':')
		usage_error(argv[0], "%s needs a value", argv[optind - 1]);
	else if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
		usage_error(argv[0], "unknown option -%c", optopt);
	else if (option == '?')
		usage_error(argv[0], "unknown or ambiguous option %s", argv[optind - 1]);
	return option == ':' ? '?' : option;
}
