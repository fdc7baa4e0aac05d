#include "cli/sources/history/when.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <time.h>

#include "lib/base/alloc.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"

#define EXAMPLES "10m, 2h ago, 03:12, yesterday 14:00 or 2026-12-24T03:12:00Z"
#define LAST_YEAR 2200
#define DAY_SECONDS 86400

/* A reading of the calendar and the clock. */
struct civil {
	struct tm fields;
	u64 fraction_ns;
	bool has_date, has_zone;
	long zone_seconds; /* east of UTC */
};

static bool take(const char **at, const char *word)
{
	if (!text_starts_with(*at, word))
		return false;
	*at += strlen(word);
	return true;
}

static void skip_blanks(const char **at)
{
	*at += strspn(*at, " \t");
}

static bool take_digits(const char **at, int fewest, int most, int limit, int *value)
{
	int count = 0;

	for (*value = 0; count < most && isdigit((u8)(*at)[count]); count++)
		*value = *value * 10 + (*at)[count] - '0';
	*at += count;
	return count >= fewest && *value <= limit;
}

/* 2026-12-24, 2026/12/24 or 20261224: with the year first, the order is beyond doubt. */
static bool take_date(const char **text, struct tm *fields)
{
	const char *at = *text;
	struct tm date = {};

	if (!take_digits(&at, 4, 4, LAST_YEAR, &date.tm_year) || date.tm_year < 1970)
		return false;

	const char *mark = *at == '-' ? "-" : *at == '/' ? "/" : "";
	int fewest = mark[0] ? 1 : 2;

	if (!take(&at, mark) || !take_digits(&at, fewest, 2, 12, &date.tm_mon) ||
	    !take(&at, mark) || !take_digits(&at, fewest, 2, 31, &date.tm_mday))
		return false;
	date.tm_year -= 1900;
	date.tm_mon--;
	*fields = date;
	if (timegm(&date) < 0 || date.tm_mon != fields->tm_mon || fields->tm_mon < 0)
		return false;
	*text = at;
	return true;
}

static bool take_clock(const char **at, bool may_be_compact, struct civil *civil)
{
	struct tm *fields = &civil->fields;

	if (!take_digits(at, 1, 2, 23, &fields->tm_hour))
		return false;

	const char *mark = **at == ':' || !may_be_compact ? ":" : "";
	bool has_minutes = take(at, mark);

	if (has_minutes && !take_digits(at, 2, 2, 59, &fields->tm_min))
		return false;
	if (has_minutes && (mark[0] ? take(at, mark) : isdigit((u8) * *at))) {
		if (!take_digits(at, 2, 2, 60, &fields->tm_sec))
			return false;
		if (take(at, ".") || take(at, ","))
			for (u64 worth = NS_PER_SEC / 10; isdigit((u8) * *at); worth /= 10)
				civil->fraction_ns += (*(*at)++ - '0') * worth;
	}
	skip_blanks(at);

	bool is_pm = take(at, "pm");

	if (!is_pm && !take(at, "am"))
		return has_minutes;

	bool is_valid = fields->tm_hour >= 1 && fields->tm_hour <= 12;

	fields->tm_hour = fields->tm_hour % 12 + 12 * is_pm;
	return is_valid;
}

static bool take_zone(const char **at, struct civil *civil)
{
	int hours, minutes = 0;

	skip_blanks(at);
	civil->has_zone = **at;
	if (!civil->has_zone || take(at, "z") || take(at, "utc") || take(at, "gmt"))
		return true;

	bool is_west = take(at, "-");

	if ((!is_west && !take(at, "+")) || !take_digits(at, 2, 2, 14, &hours) ||
	    ((take(at, ":") || **at) && !take_digits(at, 2, 2, 59, &minutes)))
		return false;
	civil->zone_seconds = (hours * 3600L + minutes * 60L) * (is_west ? -1 : 1);
	return true;
}

/* Gives it the date that its zone has at a moment, moved by some days. */
static void set_date(struct civil *civil, u64 moment_ns, int days)
{
	time_t moment = (time_t)(moment_ns / NS_PER_SEC) + civil->zone_seconds;
	struct tm date;

	if (civil->has_zone)
		gmtime_r(&moment, &date);
	else
		localtime_r(&moment, &date);
	civil->fields.tm_year = date.tm_year;
	civil->fields.tm_mon = date.tm_mon;
	civil->fields.tm_mday = date.tm_mday + days;
}

static bool parse_civil(const char *at, u64 now_ns, struct civil *civil)
{
	bool is_yesterday = take(&at, "yesterday"), is_named = is_yesterday || take(&at, "today");

	civil->has_date = is_named || take_date(&at, &civil->fields);

	bool is_iso = civil->has_date && take(&at, "t");

	skip_blanks(&at);
	if (take(&at, "at "))
		skip_blanks(&at);
	if ((*at || is_iso || !civil->has_date) && !take_clock(&at, is_iso, civil))
		return false;
	if (!take_zone(&at, civil) || *at)
		return false;
	if (is_named)
		set_date(civil, now_ns, -is_yesterday);
	return true;
}

/* Returns at how many moments a clock shows this: 0 and 2 happen when its zone's offset changes. */
static int find_moments(const struct civil *civil, u64 *moment_ns)
{
	struct tm fields = civil->fields, there;
	time_t reading = timegm(&fields), first = reading - civil->zone_seconds;
	int count = civil->has_zone;

	for (int side = -1; !civil->has_zone && side <= 1; side += 2) {
		time_t nearby = reading + (time_t)side * DAY_SECONDS;
		long offset = localtime_r(&nearby, &there)->tm_gmtoff;
		time_t moment = reading - offset;

		if (localtime_r(&moment, &there)->tm_gmtoff != offset) {
			first = count ? first : moment;
		} else if (!count || moment != first) {
			first = count++ ? first : moment;
		}
	}
	*moment_ns = MAX(first, 0) * NS_PER_SEC + civil->fraction_ns;
	return count;
}

/* A time of day is the first after `after_ns` unless that is 0, and otherwise the latest past. */
static void choose_date(struct civil *civil, u64 now_ns, u64 after_ns)
{
	u64 moment_ns;

	set_date(civil, after_ns ?: now_ns, 0);
	find_moments(civil, &moment_ns);
	if (!after_ns) {
		civil->fields.tm_mday -= moment_ns > now_ns;
	} else if (moment_ns < after_ns) {
		civil->fields.tm_mday++;
		find_moments(civil, &moment_ns);
		civil->fields.tm_mday -= moment_ns > now_ns;
	}
}

static bool parse_relative(char *text, u64 now_ns, u64 *time_ns)
{
	u64 ago_ns = 0;

	if (text_ends_with(text, "ago"))
		text[strlen(text) - strlen("ago")] = '\0';
	else if (text[0] == '-')
		text++;
	if (strcmp(text, "now") != 0 &&
	    (!text[strspn(text, "0123456789. ")] || parse_duration(text, &ago_ns) < 0))
		return false;
	*time_ns = now_ns - MIN(ago_ns, now_ns);
	return true;
}

static char *normalized(const char *typed)
{
	char *text = xstrdup(typed + strspn(typed, " \t"));

	for (char *end = text + strlen(text); end > text && isspace((u8)end[-1]);)
		*--end = '\0';
	for (char *at = text; *at; at++)
		*at = (char)tolower((u8)*at);
	return text;
}

static int find_one_moment(const char *option, const char *typed, const struct civil *civil,
			   u64 *time_ns, struct error *error)
{
	int moments = find_moments(civil, time_ns);

	if (moments == 1)
		return 0;
	return error_set(
		error, -EDOM,
		"%s \"%s\" is ambiguous: the clocks were changed, and %s; add a zone, such as +01:00",
		option, typed, moments ? "showed it twice" : "skipped it");
}

/* Returns 1 for a reading of the clock, 0 for a distance from now, or a negative errno. */
static int parse_one(const char *option, const char *typed, u64 now_ns, u64 after_ns, u64 *time_ns,
		     struct error *error)
{
	AUTO_FREE char *text = normalized(typed);
	struct civil civil = {};

	if (text[0] == '@' && parse_duration(text + 1, time_ns) == 0)
		return 1;
	if (parse_civil(text, now_ns, &civil)) {
		if (!civil.has_date)
			choose_date(&civil, now_ns, after_ns);
		return find_one_moment(option, typed, &civil, time_ns, error) ?: 1;
	}

	bool is_only_numbers = isdigit((u8)text[0]) && !text[strspn(text, "0123456789./: ")];

	if (parse_relative(text, now_ns, time_ns))
		return 0;
	if (is_only_numbers && (strpbrk(text, "./") || !strchr(text, ':')))
		return error_set(error, -EDOM, "%s \"%s\" is ambiguous; write it like " EXAMPLES,
				 option, typed);
	return error_set(error, -EINVAL, "%s takes a time such as " EXAMPLES ", not \"%s\"", option,
			 typed);
}

int when_parse_range(const char *since, const char *until, u64 now_ns, struct time_range *range,
		     struct error *error)
{
	tzset();

	int r = parse_one("--since", since, now_ns, 0, &range->since_ns, error);

	range->until_ns = now_ns;
	if (r >= 0 && until)
		r = parse_one("--until", until, now_ns, r ? range->since_ns : 0, &range->until_ns,
			      error);
	return MIN(r, 0);
}

/* The first day on which the time of day falls within a span, or else the nearest. */
static void choose_date_near(struct civil *civil, struct time_range span)
{
	u64 least_ns = UINT64_MAX, moment_ns;
	int best = 0;

	for (int days = -1; days <= 1; days++) {
		set_date(civil, span.since_ns, days);
		find_moments(civil, &moment_ns);

		u64 distance_ns = moment_ns < span.since_ns
					  ? span.since_ns - moment_ns
					  : moment_ns - MIN(span.until_ns, moment_ns);

		best = distance_ns < least_ns ? days : best;
		least_ns = MIN(least_ns, distance_ns);
	}
	set_date(civil, span.since_ns, best);
}

/* A time of day is sought in `source`, but not before `after_ns`. */
static int parse_edge(const char *option, const char *typed, struct time_range source, u64 after_ns,
		      u64 now_ns, u64 *time_ns, struct error *error)
{
	AUTO_FREE char *text = normalized(typed);
	struct civil civil = {};

	if (text[0] == '@' && parse_duration(text + 1, time_ns) == 0)
		return 0;
	if (parse_civil(text, now_ns, &civil)) {
		if (!when_is_time_of_day(source.since_ns))
			return error_set(
				error, -EDOM,
				"the input does not tell the time of day, only perf's seconds since boot; in place of \"%s\", give a time after its start, such as 3s, or one of its own, such as @%llu.5",
				typed, source.since_ns / NS_PER_SEC);
		source.since_ns = MAX(source.since_ns, after_ns);
		source.until_ns = MAX(source.until_ns, source.since_ns);
		if (!civil.has_date)
			choose_date_near(&civil, source);
		return find_one_moment(option, typed, &civil, time_ns, error);
	}
	if (parse_duration(text + (text[0] == '+'), time_ns) == 0) {
		*time_ns += MIN(source.since_ns, UINT64_MAX - *time_ns);
		return 0;
	}
	return error_set(error, -EINVAL, "%s takes " WHEN_EDGE_FORMS ", not \"%s\"", option, typed);
}

int when_parse_part(const char *from, const char *to, struct time_range source, u64 now_ns,
		    struct time_range *range, struct error *error)
{
	int r = 0;

	tzset();
	*range = (struct time_range){ 0, UINT64_MAX };
	if (from)
		r = parse_edge("--from", from, source, 0, now_ns, &range->since_ns, error);
	if (r == 0 && to)
		r = parse_edge("--to", to, source, range->since_ns, now_ns, &range->until_ns,
			       error);
	return r;
}

bool when_is_edge(const char *typed)
{
	struct error error;
	u64 time_ns;

	return parse_edge("", typed, (struct time_range){}, 0, 0, &time_ns, &error) != -EINVAL;
}

struct when_text when_format(u64 time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SEC);
	struct when_text result;
	struct tm fields;

	strftime(result.text, sizeof(result.text), "%F %T %z", localtime_r(&seconds, &fields));
	return result;
}
