#include "lib/base/settings_file.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define MAX_FILE_SIZE (64 * KIB)
#define BLANKS " \t\r"

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
		*--end = '\0';
	return text;
}

/* Within quotes, or up to a comment that follows a blank; NULL if the quotes are amiss. */
static char *take_value(char *text)
{
	if (*text == '"' || *text == '\'') {
		char *end = strchr(text + 1, *text);

		if (!end || !strchr("#;", *trim(end + 1)))
			return NULL;
		*end = '\0';
		return text + 1;
	}
	for (char *at = text; *at; at++)
		if (strchr(BLANKS, at[0]) && (at[1] == '#' || at[1] == ';'))
			at[1] = '\0';
	return trim(text);
}

static int apply_line(const struct settings_reader *reader, char *line, struct error *error)
{
	if (strchr("#;", *line))
		return 0;

	char *equals = strchr(line, '=');

	if (!equals)
		return error_set(error, -EINVAL, "\"%.80s\" is not of the form \"name = value\"",
				 line);
	*equals = '\0';

	char *name = trim(line), *value = take_value(trim(equals + 1));

	for (char *at = name; *at; at++)
		*at = *at == '_' ? '-' : (char)tolower((u8)*at);
	if (!value)
		return error_set(error, -EINVAL, "the quotes around the value of %s do not match",
				 name);
	return reader->set(reader->context, name, value, error);
}

int settings_file_read(const struct settings_reader *reader, const char *path, bool may_be_missing)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	AUTO_FREE char *text = xcalloc(MAX_FILE_SIZE + 1, 1);
	size_t size = file ? fread(text, 1, MAX_FILE_SIZE, file) : 0;
	struct error error;

	if (!file && errno == ENOENT && may_be_missing)
		return 0;
	if (!file || ferror(file))
		return log_error(-EIO, "cannot read %s: %s; name another file with --config", path,
				 strerror(errno));
	if (size == MAX_FILE_SIZE || strlen(text) != size)
		return log_error(
			-EINVAL,
			"cannot read %s: it is no text of under %llu KiB; save it as UTF-8", path,
			MAX_FILE_SIZE / KIB);

	char *rest = text + text_mark_length(text);
	const char *line_end = strchr(rest, '\n') ? "\n" : "\r";

	for (unsigned int number = 1; rest; number++)
		if (apply_line(reader, trim(strsep(&rest, line_end)), &error) < 0)
			return log_error(-EINVAL, "%s, line %u: %s; see \"man %s\"", path, number,
					 error.text, reader->manual);
	return 0;
}
