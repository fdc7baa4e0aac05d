#include "cli/push/options.h"

#include <errno.h>
#include <string.h>

#include "cli/options/options.h"
#include "cli/sources/history/when.h"
#include "lib/base/io.h"
#include "lib/base/parse.h"
#include "lib/base/settings_file.h"

#define DEFAULT_INTERVAL_NS (15 * NS_PER_SEC)
#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_INTERVAL_NS (120 * NS_PER_SEC)

/* By default, Pyroscope refuses what is an hour old. */
#define DEFAULT_REACH_NS (NS_PER_SEC * 60 * 55)

/* It takes profiles of 4 MiB, but its rate limiter lets none of over 2 MiB through, ever. */
#define DEFAULT_MAX_SIZE MIB
#define MIN_MAX_SIZE (4 * KIB)
#define MAX_MAX_SIZE (256 * MIB)

#define MAX_TENANT_LENGTH 150

static const char help[] =
	"Usage: thprofctl push [OPTION]... URL\n"
	"Follow thprofd's history and send it to Grafana Pyroscope, by host, service and pool.\n"
	"It needs root or the group thprof, and goes on where it last stopped.\n"
	"\n"
	"  --tenant ID          the header X-Scope-OrgID\n"
	"  --credentials FILE   a file with USER:PASSWORD or a bearer token\n"
	"  --ca-file FILE       trust these certificate authorities, in place of the system's\n"
	"  --label NAME=VALUE   another label for everything, or another host; may be repeated\n"
	"  --interval TIME      how often to send, and what a profile spans (15s)\n"
	"  --since WHEN         where to begin if there is no cursor yet (55m)\n"
	"  --max-size SIZE      split larger profiles and requests; uncompressed (1M)\n"
	"  --api API            push, the older ingest, or auto for the first that works (auto)\n"
	"  --state-dir DIR      where the cursor is kept (~/.local/state/thprof)\n"
	"  --once               send what is there and exit, with 1 if any of it was not taken\n"
	"  --config FILE        lines such as \"url = URL\" and \"tenant = ID\"\n"
	"  --socket PATH        the daemon's socket (or THPROF_SOCKET)\n"
	"\n"
	"Examples:\n"
	"  thprofctl push http://localhost:4040\n"
	"  thprofctl push --credentials token --label env=prod https://pyroscope.example.com\n"
	"  systemctl enable --now thprof-push     # with /etc/thprof/push.conf\n";

/* What getopt returns for a setting is OPTION_SETTING and its place in the table. */
enum {
	OPTION_CONFIG = 256,
	OPTION_ONCE,
	OPTION_SETTING,
};

static const struct option long_options[] = {
	{ "tenant", required_argument, NULL, OPTION_SETTING },
	{ "credentials", required_argument, NULL, OPTION_SETTING + 1 },
	{ "ca-file", required_argument, NULL, OPTION_SETTING + 2 },
	{ "label", required_argument, NULL, OPTION_SETTING + 3 },
	{ "interval", required_argument, NULL, OPTION_SETTING + 4 },
	{ "since", required_argument, NULL, OPTION_SETTING + 5 },
	{ "max-size", required_argument, NULL, OPTION_SETTING + 6 },
	{ "state-dir", required_argument, NULL, OPTION_SETTING + 7 },
	{ "socket", required_argument, NULL, OPTION_SETTING + 8 },
	{ "api", required_argument, NULL, OPTION_SETTING + 9 },
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "once", no_argument, NULL, OPTION_ONCE },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int take_text(char **text, const char *name, const char *value, struct error *error)
{
	if (!*value)
		return error_set(error, -EINVAL, "%s is empty", name);
	free(*text);
	*text = xstrdup(value);
	return 0;
}

static int take_tenant(struct push_options *options, const char *value, struct error *error)
{
	if (value[strspn(value, LABEL_CHARACTERS "!-.*'()")] || strlen(value) > MAX_TENANT_LENGTH ||
	    strcmp(value, ".") == 0 || strcmp(value, "..") == 0)
		return error_set(
			error, -EINVAL,
			"tenant takes up to %d letters, digits and characters of !-_.*'(), not \"%.200s\"",
			MAX_TENANT_LENGTH, value);
	return take_text(&options->tenant, "tenant", value, error);
}

static int take_since(struct push_options *options, const char *value, struct error *error)
{
	u64 now = clock_ns(CLOCK_REALTIME);
	struct time_range range;
	struct error cause;

	if (when_parse_range(value, NULL, now, &range, &cause) < 0)
		return error_set(error, -EINVAL, "since: %s", cause.text);
	if (range.since_ns > now)
		return error_set(error, -EINVAL, "since: %s is still to come",
				 when_format(range.since_ns).text);
	options->since_ns = range.since_ns;
	options->has_since = true;
	return 0;
}

static int take_interval(u64 *ns, const char *value, struct error *error)
{
	if (parse_duration(value, ns) < 0 || *ns < MIN_INTERVAL_NS || *ns > MAX_INTERVAL_NS)
		return error_set(error, -EINVAL,
				 "interval takes a time from 100ms to 2m, not \"%.80s\"", value);
	return 0;
}

static int take_size(u64 *size, const char *value, struct error *error)
{
	if (parse_size(value, size) < 0 || *size < MIN_MAX_SIZE || *size > MAX_MAX_SIZE)
		return error_set(error, -EINVAL,
				 "max-size takes a size from 4K to 256M, not \"%.80s\"", value);
	return 0;
}

static int take_api(enum push_api *api, const char *value, struct error *error)
{
	static const char *const names[] = {
		[API_AUTO] = "auto",
		[API_PUSH] = "push",
		[API_INGEST] = "ingest",
	};

	for (*api = 0; *api < ARRAY_SIZE(names); ++*api)
		if (strcmp(value, names[*api]) == 0)
			return 0;
	return error_set(error, -EINVAL, "api takes auto, push or ingest, not \"%.80s\"", value);
}

static int set(void *context, const char *name, const char *value, struct error *error)
{
	struct push_options *options = context;
	const struct {
		const char *name;
		char **text;
	} texts[] = {
		{ "url", &options->url },	  { "credentials", &options->credentials },
		{ "ca-file", &options->ca_file }, { "state-dir", &options->state_directory },
		{ "socket", &options->socket },
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (strcmp(name, texts[i].name) == 0)
			return take_text(texts[i].text, name, value, error);
	if (strcmp(name, "tenant") == 0)
		return take_tenant(options, value, error);
	if (strcmp(name, "api") == 0)
		return take_api(&options->api, value, error);
	if (strcmp(name, "label") == 0)
		return labels_add(&options->labels, value, error);
	if (strcmp(name, "interval") == 0)
		return take_interval(&options->interval_ns, value, error);
	if (strcmp(name, "since") == 0)
		return take_since(options, value, error);
	if (strcmp(name, "max-size") == 0)
		return take_size(&options->max_size, value, error);
	return error_set(error, -EINVAL, "there is no setting \"%.40s\"", name);
}

/* An argument is not quoted in a message: it may be a URL with a password. */
static int apply_arguments(struct push_options *options, const char **file, int argc, char **argv)
{
	struct error error;

	optind = 0;
	for (int option; (option = next_option(argc, argv, "h", long_options)) != -1;) {
		if (option == '?')
			return EXIT_USAGE;
		if (option == 'h')
			return fputs(help, stdout) < 0;
		if (option == OPTION_CONFIG)
			*file = optarg;
		else if (option == OPTION_ONCE)
			options->once = true;
		else if (set(options, long_options[option - OPTION_SETTING].name, optarg, &error))
			return usage_error(argv[0], "--%s", error.text);
	}
	if (argc - optind > 1)
		return usage_error(argv[0], "it takes one URL, but has %d arguments",
				   argc - optind);
	if (optind < argc && set(options, "url", argv[optind], &error) < 0)
		return usage_error(argv[0], "the %s", error.text);
	return -1;
}

static char *default_state_directory(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (state && state[0] == '/')
		return xasprintf("%s/thprof", state);
	return home && home[0] == '/' ? xasprintf("%s/.local/state/thprof", home) : NULL;
}

int push_options_parse(struct push_options *options, int argc, char **argv)
{
	struct settings_reader reader = { set, options, "thprofctl" };
	u64 now = clock_ns(CLOCK_REALTIME);
	const char *file = NULL;

	*options = (struct push_options){
		.state_directory = default_state_directory(),
		.interval_ns = DEFAULT_INTERVAL_NS,
		.since_ns = now - MIN(now, DEFAULT_REACH_NS),
		.max_size = DEFAULT_MAX_SIZE,
	};

	int status = apply_arguments(options, &file, argc, argv);

	if (status < 0 && file && settings_file_read(&reader, file, false) < 0)
		return EXIT_USAGE;
	/* The command line names the file, and also overrides it. */
	if (status < 0 && file)
		status = apply_arguments(options, &file, argc, argv);
	if (status >= 0)
		return status;
	if (!options->url && file)
		return usage_error(argv[0], "%s has no line \"url = URL\"", file);
	if (!options->url)
		return usage_error(argv[0], "it needs the server's URL");
	if (!options->state_directory)
		return usage_error(argv[0], "HOME is not set, so the cursor needs --state-dir");
	return -1;
}

void push_options_release(struct push_options *options)
{
	free(options->url);
	free(options->tenant);
	free(options->credentials);
	free(options->ca_file);
	free(options->state_directory);
	free(options->socket);
	labels_release(&options->labels);
}
