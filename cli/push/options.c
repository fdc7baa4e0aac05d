#include "cli/push/options.h"

#include <errno.h>
#include <string.h>

#include "cli/sources/history/when.h"
#include "lib/base/io.h"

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

static int take_tenant(const struct option_spec *option, void *field, const char *value,
		       struct error *error)
{
	if (value[strspn(value, LABEL_CHARACTERS "!-.*'()")] || strlen(value) > MAX_TENANT_LENGTH ||
	    strcmp(value, ".") == 0 || strcmp(value, "..") == 0)
		return -EINVAL;
	return option_copy(option, field, value, error);
}

static int take_label(UNUSED const struct option_spec *option, void *labels, const char *value,
		      struct error *error)
{
	return labels_add(labels, value, error);
}

static int take_since(UNUSED const struct option_spec *option, void *field, const char *value,
		      struct error *error)
{
	struct push_options *options = field;
	u64 now = clock_ns(CLOCK_REALTIME);
	struct time_range range;
	struct error cause;

	if (when_parse_range(value, NULL, now, &range, &cause) < 0)
		return error_set(error, -EINVAL, "is wrong: %s", cause.text);
	if (range.since_ns > now)
		return error_set(error, -EINVAL, "%s is still to come",
				 when_format(range.since_ns).text);
	options->since_ns = range.since_ns;
	options->has_since = true;
	return 0;
}

#define PUSH(member, parser) INTO(struct push_options, member, parser)
#define SETTING(member, parser) PUSH(member, parser), .flags = OPTION_SETTING | OPTION_NOT_EMPTY

static const struct option_spec command_options[] = {
	{ "url", "URL", "the server", PUSH(url, option_copy),
	  .flags = OPTION_SETTING | OPTION_NOT_EMPTY | OPTION_FILE_ONLY },
	{ "tenant", "ID", "the header X-Scope-OrgID", SETTING(tenant, take_tenant),
	  .takes = "up to 150 letters, digits and characters of !-_.*'()" },
	{ "credentials", "FILE", "a file with USER:PASSWORD or a bearer token",
	  SETTING(credentials, option_copy), .complete = COMPLETE_FILE },
	{ "ca-file", "FILE", "trust these certificate authorities, in place of the system's",
	  SETTING(ca_file, option_copy), .complete = COMPLETE_FILE },
	{ "label", "NAME=VALUE", "another label for everything, or another host; may be repeated",
	  PUSH(labels, take_label), .flags = OPTION_SETTING | OPTION_REPEATS },
	{ "interval", "TIME", "how often to send, and what a profile spans (15s)",
	  SETTING(interval_ns, option_duration), .min = MIN_INTERVAL_NS, .max = MAX_INTERVAL_NS,
	  .takes = "a time from 100ms to 2m" },
	{ "since", "WHEN", "where to begin if there is no cursor yet (55m)", PARSED_BY(take_since),
	  .flags = OPTION_SETTING, .complete = COMPLETE_TIME },
	{ "max-size", "SIZE", "split larger profiles and requests; uncompressed (1M)",
	  SETTING(max_size, option_size), .min = MIN_MAX_SIZE, .max = MAX_MAX_SIZE,
	  .takes = "a size from 4K to 256M" },
	{ "api", "API", "push, the older ingest, or auto for the first that works (auto)",
	  SETTING(api, option_choice),
	  CHOICES([API_AUTO] = "auto", [API_PUSH] = "push", [API_INGEST] = "ingest") },
	{ "state-dir", "DIR", "where the cursor is kept (~/.local/state/thprof)",
	  SETTING(state_directory, option_copy), .complete = COMPLETE_DIRECTORY },
	{ "once", NULL, "send what is there and exit, with 1 if any of it was not taken",
	  PUSH(once, option_flag) },
	{ "config", "FILE", "lines such as \"url = URL\" and \"tenant = ID\"",
	  PUSH(settings_file, option_text), .complete = COMPLETE_FILE },
	{ "socket", "PATH", "the daemon's socket (or THPROF_SOCKET)", SETTING(socket, option_copy),
	  .complete = COMPLETE_FILE },
	{},
};

const struct command_line push_command_line = {
	.name = "push",
	.summary = "send the history to Grafana Pyroscope",
	.synopsis = "[OPTION]... URL",
	.about =
		"Follow thprofd's history and send it to Grafana Pyroscope, by host, service and pool.\n"
		"It needs root or the group thprof, and goes on where it last stopped.\n",
	SECTIONS({ "Options", command_options, 0 }),
	.operands = OPERANDS_WORDS,
	.examples =
		"  thprofctl push http://localhost:4040\n"
		"  thprofctl push --credentials token --label env=prod https://pyroscope.example.com\n"
		"  systemctl enable --now thprof-push     # with /etc/thprof/push.conf\n",
	.released = "tenant credentials ca-file label interval since max-size state-dir socket api "
		    "config once help",
};

/* An argument is not quoted in a message: it may be a URL with a password. */
static int apply_arguments(struct push_options *options, int argc, char **argv)
{
	int status = options_parse(&push_command_line, options, argc, argv);
	struct error error;

	if (status != OPTIONS_OK)
		return status;
	if (argc - optind > 1)
		return usage_error(argv[0], "it takes one URL, but has %d arguments",
				   argc - optind);
	if (optind < argc &&
	    options_set(&push_command_line, options, "url", argv[optind], &error) < 0)
		return usage_error(argv[0], "the %s", error.text);
	return OPTIONS_OK;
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
	u64 now = clock_ns(CLOCK_REALTIME);

	*options = (struct push_options){
		.state_directory = default_state_directory(),
		.interval_ns = DEFAULT_INTERVAL_NS,
		.since_ns = now - MIN(now, DEFAULT_REACH_NS),
		.max_size = DEFAULT_MAX_SIZE,
	};

	int status = apply_arguments(options, argc, argv);
	const char *file = options->settings_file;

	if (status == OPTIONS_OK && file &&
	    options_read_settings(&push_command_line, options, file, false, "thprofctl") < 0)
		return EXIT_USAGE;
	/* The command line names the file, and also overrides it. */
	if (status == OPTIONS_OK && file)
		status = apply_arguments(options, argc, argv);
	if (status != OPTIONS_OK)
		return status;
	if (!options->url && file)
		return usage_error(argv[0], "%s has no line \"url = URL\"", file);
	if (!options->url)
		return usage_error(argv[0], "it needs the server's URL");
	if (!options->state_directory)
		return usage_error(argv[0], "HOME is not set, so the cursor needs --state-dir");
	return OPTIONS_OK;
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
