#include "cli/print/short_name.h"

#include <ctype.h>
#include <string.h>

#include "cli/print/label.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define ELLIPSIS "\xe2\x80\xa6"
#define LEAST_WIDTH 3

/* The length of an operator that only looks like brackets, or 0. */
static size_t operator_length(const char *at)
{
	if (text_starts_with(at, "->"))
		return 2;
	if (!text_starts_with(at, "operator"))
		return 0;

	size_t length = strlen("operator");

	length += at[length] == ' ';
	return length +
	       (text_starts_with(at + length, "()") ? 2 : MIN(strspn(at + length, "<>=-"), 3));
}

/* Passes one character, one such operator, or brackets with all that is in them. */
static const char *skip_part(const char *at)
{
	size_t depth = 0;

	do {
		size_t length = operator_length(at);

		if (!length && strchr("<([{", *at))
			depth++;
		else if (!length && depth && strchr(">)]}", *at))
			depth--;
		at += length ?: 1;
	} while (depth && *at);
	return at;
}

/* What follows " (" is the source file. */
static bool is_name_end(const char *at)
{
	return !*at || text_starts_with(at, " (");
}

/* Whether " (Orders.java)" only repeats a class in the name before it. */
static bool repeats_class(const char *name, const char *file)
{
	const char *separators = ".$:\\#";
	size_t length = *file ? strcspn(file + 2, ".") : 0;

	if (!length || !text_ends_with(file, ")") || strpbrk(file + 2, " :/"))
		return false;
	for (const char *at = name; at + length < file; at += strcspn(at, separators) + 1)
		if (strncmp(at, file + 2, length) == 0 && strchr(separators, at[length]))
			return true;
	return false;
}

/* Without its type arguments, and without such a file. */
static char *plain_name(const char *name)
{
	struct buffer plain = {};
	const char *at = name;

	for (const char *end; !is_name_end(at); at = end) {
		end = skip_part(at);
		if (strchr("<[{", *at) && strchr(">]}", end[-1]) && end - at > 5 && at > name &&
		    (isalnum((u8)at[-1]) || at[-1] == '_')) {
			buffer_add_byte(&plain, *at);
			buffer_add(&plain, ELLIPSIS, strlen(ELLIPSIS));
			at = end - 1;
		}
		buffer_add(&plain, at, end - at);
	}
	if (!repeats_class(name, at))
		buffer_add(&plain, at, strlen(at));
	buffer_add_byte(&plain, 0);
	return (char *)plain.data;
}

/* After a dot, these say nothing by themselves: clones, Go's closures, and libraries. */
static bool is_suffix(const char *text)
{
	static const char *const suffixes[] = {
		"[0-9]*",  "func[0-9]*",  "gowrap[0-9]*", "deferwrap[0-9]*", "isra.*", "part.*",
		"cold",	   "cold[!a-z]*", "constprop.*",  "lto_priv.*",	     "llvm.*", "abi0*",
		"so[.+]*", NULL,
	};

	return text_matches_any(text, suffixes);
}

/* What follows the first scope of a name, or NULL if it has none. */
static const char *skip_scope(const char *name)
{
	for (const char *at = name; !is_name_end(at); at = skip_part(at)) {
		const char *rest = at + (text_starts_with(at, "::") ? 2
					 : strchr("./\\#", *at)	    ? 1
								    : 0);

		if (at > name && rest > at && *rest && (*at != '.' || !is_suffix(rest)))
			return rest;
	}
	return NULL;
}

char *short_name(const char *name, size_t width)
{
	if (width < LEAST_WIDTH)
		return xstrdup("");
	if (label_width(name) <= width)
		return xstrdup(name);

	AUTO_FREE char *plain = plain_name(name);
	const char *rest = plain;

	while (rest[label_length_within(rest, width - (rest > plain))]) {
		const char *next = skip_scope(rest);

		if (!next)
			return xasprintf("%.*s" ELLIPSIS, (int)label_length_within(rest, width - 1),
					 rest);
		rest = next;
	}
	return xasprintf("%s%s", rest > plain ? ELLIPSIS : "", rest);
}
