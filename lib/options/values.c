/* The parsers of the common kinds of value. */
#include <errno.h>
#include <string.h>

#include "lib/base/parse.h"
#include "lib/options/options.h"

static int store(const struct option_spec *option, void *field, u64 number)
{
	if (option->size == sizeof(u64))
		memcpy(field, &number, sizeof(u64));
	else if (option->size == sizeof(u32))
		memcpy(field, &(u32){ number }, sizeof(u32));
	else if (option->size == sizeof(u16))
		memcpy(field, &(u16){ number }, sizeof(u16));
	else
		*(u8 *)field = number;
	return 0;
}

static int store_in_range(const struct option_spec *option, void *field, u64 number)
{
	if (number < option->min || (option->max && number > option->max))
		return -ERANGE;
	return store(option, field, number);
}

int option_flag(const struct option_spec *option, void *field, UNUSED const char *value,
		UNUSED struct error *error)
{
	return store(option, field, true);
}

int option_constant(const struct option_spec *option, void *field, UNUSED const char *value,
		    UNUSED struct error *error)
{
	return store(option, field, option->constant);
}

int option_number(const struct option_spec *option, void *field, const char *value,
		  UNUSED struct error *error)
{
	u64 number;

	return parse_number(value, 0, UINT64_MAX, &number) ?: store_in_range(option, field, number);
}

int option_duration(const struct option_spec *option, void *field, const char *value,
		    UNUSED struct error *error)
{
	u64 ns;

	return parse_duration(value, &ns) ?: store_in_range(option, field, ns);
}

int option_size(const struct option_spec *option, void *field, const char *value,
		UNUSED struct error *error)
{
	u64 bytes;

	return parse_size(value, &bytes) ?: store_in_range(option, field, bytes);
}

static int find_choice(const struct option_spec *option, const char *word)
{
	for (int i = 0; option->choices[i]; i++)
		if ((option->flags & OPTION_ANY_CASE ? strcasecmp
						     : strcmp)(word, option->choices[i]) == 0)
			return i;
	return -EINVAL;
}

int option_choice(const struct option_spec *option, void *field, const char *value,
		  UNUSED struct error *error)
{
	int index = find_choice(option, value);

	return index < 0 ? index : store(option, field, index + option->constant);
}

int option_choice_set(const struct option_spec *option, void *field, const char *value,
		      UNUSED struct error *error)
{
	AUTO_FREE char *copy = xstrdup(value);
	u32 *set = field;

	for (char *rest = copy; rest;) {
		int index = find_choice(option, strsep(&rest, ","));

		if (index < 0)
			return index;
		*set |= 1U << index;
	}
	return 0;
}

int option_text(UNUSED const struct option_spec *option, void *field, const char *value,
		UNUSED struct error *error)
{
	*(const char **)field = value;
	return 0;
}

int option_texts(UNUSED const struct option_spec *option, void *field, const char *value,
		 UNUSED struct error *error)
{
	VECTOR_PUSH((text_list *)field, value);
	return 0;
}

int option_copy(UNUSED const struct option_spec *option, void *field, const char *value,
		UNUSED struct error *error)
{
	char **text = field;

	free(*text);
	*text = xstrdup(value);
	return 0;
}

int option_buffer(const struct option_spec *option, void *field, const char *value,
		  struct error *error)
{
	if (strlen(value) >= option->size)
		return error_set(error, -ERANGE, "takes at most %zu bytes", option->size - 1);
	memcpy(field, value, strlen(value) + 1);
	return 0;
}
