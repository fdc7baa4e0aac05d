#include "lib/base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define MAX_DURATION_NS 4e18

static const char *skip_blanks(const char *text)
{
	while (isspace((u8)*text))
		text++;
	return text;
}

int parse_number(const char *text, u64 min, u64 max, u64 *value)
{
	char *end;

	text = skip_blanks(text);
	if (!isdigit((u8)*text))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, &end, 10);
	if (*skip_blanks(end))
		return -EINVAL;
	return errno || *value < min || *value > max ? -ERANGE : 0;
}

/* Takes digits with at most one point. strtod() would follow the locale, and take "inf". */
static bool take_decimal(const char **text, double *value)
{
	const char *at = *text;
	double scale = 1;
	int digits = 0;

	for (*value = 0; isdigit((u8)*at); at++, digits++)
		*value = *value * 10 + (*at - '0');
	if (*at == '.')
		for (at++; isdigit((u8)*at); at++, digits++)
			*value += (*at - '0') * (scale /= 10);
	*text = at;
	return digits > 0;
}

static u64 time_unit(const char *word, size_t length)
{
	static const struct {
		const char *names[5];
		u64 ns;
	} units[] = {
		{ { "ns" }, 1 },
		{ { "us" }, NS_PER_US },
		{ { "ms", "msec" }, NS_PER_MS },
		{ { "s", "sec", "secs", "second", "seconds" }, NS_PER_SEC },
		{ { "m", "min", "mins", "minute", "minutes" }, 60 * NS_PER_SEC },
		{ { "h", "hr", "hrs", "hour", "hours" }, 3600 * NS_PER_SEC },
		{ { "d", "day", "days" }, 86400 * NS_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (strlen(units[i].names[j]) == length &&
			    strncasecmp(units[i].names[j], word, length) == 0)
				return units[i].ns;
	return 0;
}

int parse_duration(const char *text, u64 *ns)
{
	double total = 0;
	bool first = true;

	text = skip_blanks(text);
	do {
		double value;
		size_t length = 0;

		if (!take_decimal(&text, &value))
			return -EINVAL;
		text = skip_blanks(text);
		while (isalpha((u8)text[length]))
			length++;

		u64 unit = first && !*text ? NS_PER_SEC : time_unit(text, length);

		if (!unit)
			return -EINVAL;
		total += value * (double)unit;
		text = skip_blanks(text + length);
		first = false;
	} while (*text);

	/* What rounds to zero must not come to mean "no limit". */
	if (total > MAX_DURATION_NS || (total > 0 && total < 1))
		return -ERANGE;
	*ns = (u64)(total + 0.5);
	return 0;
}

int parse_size(const char *text, u64 *bytes)
{
	static const char prefixes[] = "kmgt";
	double value;

	text = skip_blanks(text);
	if (!take_decimal(&text, &value))
		return -EINVAL;
	text = skip_blanks(text);

	const char *prefix = *text ? strchr(prefixes, tolower((u8)*text)) : NULL;

	if (prefix) {
		value *= (double)(KIB << 10 * (prefix - prefixes));
		text += tolower((u8)text[1]) == 'i' ? 2 : 1;
	}
	if (*skip_blanks(text + (tolower((u8)*text) == 'b')))
		return -EINVAL;
	if (value >= 0x1p62)
		return -ERANGE;
	*bytes = (u64)value;
	return 0;
}
