#include "daemon/sessions/name_pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/alloc.h"

#define LONGEST_NAME (TASK_NAME_SIZE - 1)

/* The length of the part at the glob's start that matches one byte. */
static size_t token_length(const char *glob)
{
	if (glob[0] == '\\' && glob[1])
		return 2;
	if (glob[0] != '[')
		return 1;

	const char *at = glob + 1;

	at += *at == '!' || *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++) {
		const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;

		if (class_end)
			at = class_end + 1;
		else if (at[0] == '\\' && at[1])
			at++;
	}
	return *at ? at + 1 - glob : 1;
}

bool name_pattern_compile(const char *glob, struct name_pattern *pattern)
{
	unsigned int tokens = 0;

	*pattern = (struct name_pattern){};
	while (*glob && (tokens < LONGEST_NAME || pattern->stays)) {
		if (*glob == '*') {
			pattern->stays |= 1U << tokens;
			glob++;
			continue;
		}
		if (tokens++ == LONGEST_NAME)
			return false;

		AUTO_FREE char *token = allocated(strndup(glob, token_length(glob)));

		for (int byte = 1; byte <= UINT8_MAX; byte++)
			if (fnmatch(token, (char[]){ (char)byte, '\0' }, 0) == 0)
				pattern->advances[byte] |= 1U << tokens;
		glob += strlen(token);
	}
	pattern->accepts = 1U << tokens;
	return true;
}
