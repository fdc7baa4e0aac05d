/* Numbers as text, whatever the locale. */
#pragma once

#include "lib/base/base.h"

/* Returned by value, so that `number_plain(x).text` can stand among a call's arguments. */
struct number {
	char text[48];
};

/* For programs: digits, and up to 12 significant ones after a point if needed; no exponent. */
struct number number_plain(double value);

/* For people: a count with about four significant digits in its fraction. */
struct number number_count(double value);

/* For people: a time such as "1.25 s" or "340 us". */
struct number number_time(double ns);

/* For people: a size such as "1.25 MiB" or "512 B". */
struct number number_bytes(double bytes);

/* For people: a value of a profile's samples, as a time or as a size. */
struct profile;
struct number number_value(const struct profile *profile, double value);

/* For people: `part` of `whole`, such as "12.5%". Only all is 100.0%, and only none is 0.0%. */
struct number number_percent(double part, double whole);

/* The same rounded down, for a share that must not look better than it is. */
struct number number_percent_down(double part, double whole);

/* Whether all of `text` is a finite decimal number without a sign, such as 12, 0.5 or 1e6. */
bool number_parse(const char *text, double *value);

/* The nearest whole number that both a u64 and an s64 can hold. */
u64 number_round(double value);
