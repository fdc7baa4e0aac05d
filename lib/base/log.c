#include "lib/base/log.h"

#include <errno.h>
#include <stdarg.h>

#include "lib/base/text.h"

static log_sink *sink;

void log_divert(log_sink *new_sink)
{
	sink = new_sink;
}

PRINTF_LIKE(2, 0) static void log_line(const char *prefix, const char *format, va_list arguments)
{
	char line[2048];
	int saved_errno = errno;

	vsnprintf(line, sizeof(line), format, arguments);
	text_make_printable(line);
	if (sink)
		sink(prefix, line);
	else
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, prefix, line);
	errno = saved_errno;
}

void log_info(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line("", format, arguments);
	va_end(arguments);
}

void log_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line("warning: ", format, arguments);
	va_end(arguments);
}

void error_format(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
}
