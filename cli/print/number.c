#include "cli/print/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "lib/profile/profile.h"

#define MAX_DECIMALS 24

/* Exports write millions of these, and printf() takes several times as long. */
static struct number whole_number(u64 value)
{
	struct number number;
	size_t length = 1;

	for (u64 rest = value; rest >= 10; rest /= 10)
		length++;
	number.text[length] = '\0';
	for (; length; value /= 10)
		number.text[--length] = (char)('0' + value % 10);
	return number;
}

static struct number with_digits(double value, int digits)
{
	if (value >= 0 && value < 0x1p63 && value == (double)(u64)value)
		return whole_number((u64)value);

	struct number number;
	int decimals = digits - 1 - (int)floor(log10(fabs(value)));

	decimals = MIN(MAX(decimals, 0), MAX_DECIMALS);
	snprintf(number.text, sizeof(number.text), "%.*f", decimals, value);

	char *end = number.text + strlen(number.text);

	while (decimals && end[-1] == '0')
		*--end = '\0';
	if (end[-1] == '.')
		end[-1] = '\0';
	return number;
}

struct number number_plain(double value)
{
	return with_digits(value, 12);
}

struct number number_count(double value)
{
	return with_digits(value, 4);
}

struct number number_time(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct number number = { "0" };
	size_t unit = 0;

	if (ns == 0)
		return number;
	for (; fabs(ns) >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		ns /= 1000;
	snprintf(number.text, sizeof(number.text), "%.*f %s",
		 (fabs(ns) < 99.95) + (fabs(ns) < 9.995), ns, units[unit]);
	return number;
}

struct number number_bytes(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct number number = { "0" };
	size_t unit = 0;

	if (bytes == 0)
		return number;
	for (; fabs(bytes) >= 1023.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	if (!unit && bytes == floor(bytes))
		snprintf(number.text, sizeof(number.text), "%.0f B", bytes);
	else
		snprintf(number.text, sizeof(number.text), "%.*f %s",
			 (fabs(bytes) < 99.95) + (fabs(bytes) < 9.995), bytes, units[unit]);
	return number;
}

struct number number_value(const struct profile *profile, double value)
{
	return profile_is_memory(profile) ? number_bytes(value) : number_time(value);
}

struct number number_percent(double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	struct number number;

	if (percent > 0 && percent < 0.05)
		return (struct number){ "<0.1%" };
	if (percent > 99.9 && percent < 100 - 1e-9)
		percent = 99.9;
	snprintf(number.text, sizeof(number.text), "%.1f%%", percent);
	return number;
}

struct number number_percent_down(double part, double whole)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%.1f%%",
		 whole > 0 ? floor(1000 * part / whole) / 10 : 0);
	return number;
}

bool number_parse(const char *text, double *value)
{
	char *end;

	/* strtod() alone would also take blanks, signs, hexadecimal, "inf" and "nan". */
	if ((!isdigit((u8)text[0]) && text[0] != '.') || text[strspn(text, "0123456789.eE+-")])
		return false;
	*value = strtod(text, &end);
	return !*end && isfinite(*value);
}

u64 number_round(double value)
{
	if (value >= 0x1p63)
		return INT64_MAX;
	return value > 0 ? (u64)llround(value) : 0;
}
