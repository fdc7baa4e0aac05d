#include "daemon/base/config.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/parse.h"
#include "lib/base/settings_file.h"
#include "lib/protocol/message.h"

#define DEFAULT_STATE_DIRECTORY "/var/lib/thprof"
#define DEFAULT_HISTORY_RATE 19
#define DEFAULT_HISTORY_SIZE (512 * MIB)
#define DEFAULT_HISTORY_AGE_NS (7 * 86400 * NS_PER_SEC)
#define DEFAULT_USER_MEMORY (128 * MIB)
#define DEFAULT_MEMORY (2 * GIB)
#define MIN_MEMORY (128 * MIB)
#define MAX_HISTORY_RATE 10000
#define MIN_HISTORY_SIZE (16 * KIB)

#define usage_error(format, ...)                                                                   \
	log_error(EXIT_USAGE, format "; see \"thprofd --help\"", __VA_ARGS__)

static const char help[] =
	"Usage: thprofd [OPTION]...\n"
	"Sample threads' stacks for thprofctl, and keep a history. It stays in the foreground.\n"
	"\n"
	"  --socket PATH         listen here (default " DEFAULT_SOCKET_PATH ")\n"
	"  --state-dir DIR       keep the history here (default " DEFAULT_STATE_DIRECTORY ")\n"
	"  --history-rate HZ     sample everything this often (default 19; 0 turns it off)\n"
	"  --history-size SIZE   keep at most this much (default 512M)\n"
	"  --history-age TIME    and for at most this long (default 7d)\n"
	"  --access all|group    serve every user their own processes (default), or only\n"
	"                        root and the group " ACCESS_GROUP "\n"
	"  --user-memory SIZE    the most for the tables and symbols of one ordinary user's\n"
	"                        own binaries (default 128M)\n"
	"  --memory SIZE         stay under this much memory in all (default: the limit of its\n"
	"                        cgroup, or else 2G)\n"
	"  --probes yes|no       allow the uprobes of \"record --count\" (default yes)\n"
	"  --unwind kernel|copy  walk user stacks in BPF (default), or from copies in the daemon\n"
	"  --config FILE         read the options above from here first, as \"history-age = 2d\"\n"
	"                        (default " DEFAULT_CONFIG_PATH ")\n"
	"  --connection FD       serve only this connected socket, and exit when it closes\n"
	"  --check               try each feature on processes of its own, say what works, and exit\n"
	"  --help, --version\n"
	"\n"
	"Examples:\n"
	"  systemctl start thprofd\n"
	"  unshare -pf --mount-proc thprofd --socket own.sock --state-dir own    # sees only itself\n";

/* Each setting has a number of its own, or getopt would take --history for the first of three. */
enum {
	OPTION_CONFIG = 256,
	OPTION_CONNECTION,
	OPTION_CHECK,
	OPTION_SETTING,
};

static const struct option options[] = {
	{ "socket", required_argument, NULL, OPTION_SETTING },
	{ "state-dir", required_argument, NULL, OPTION_SETTING + 1 },
	{ "history-rate", required_argument, NULL, OPTION_SETTING + 2 },
	{ "history-size", required_argument, NULL, OPTION_SETTING + 3 },
	{ "history-age", required_argument, NULL, OPTION_SETTING + 4 },
	{ "access", required_argument, NULL, OPTION_SETTING + 5 },
	{ "unwind", required_argument, NULL, OPTION_SETTING + 6 },
	{ "user-memory", required_argument, NULL, OPTION_SETTING + 7 },
	{ "memory", required_argument, NULL, OPTION_SETTING + 8 },
	{ "probes", required_argument, NULL, OPTION_SETTING + 9 },
	{ "check", no_argument, NULL, OPTION_CHECK },
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "connection", required_argument, NULL, OPTION_CONNECTION },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static bool take_path(char path[PATH_MAX], const char *value)
{
	return value[0] && snprintf(path, PATH_MAX, "%s", value) < PATH_MAX;
}

static bool take_choice(bool *is_second, const char *value, const char *first, const char *second)
{
	*is_second = strcasecmp(value, second) == 0;
	return *is_second || strcasecmp(value, first) == 0;
}

/* A bare number would be seconds, and whoever writes 7 has days in mind. */
static bool take_age(u64 *ns, const char *value)
{
	return value[strspn(value, "0123456789. ")] && parse_duration(value, ns) == 0 &&
	       *ns >= NS_PER_SEC;
}

static int config_set(void *context, const char *name, const char *value, struct error *error)
{
	struct config *config = context;
	const char *wanted;
	bool taken;

	if (strcmp(name, "socket") == 0) {
		wanted = "a path";
		taken = take_path(config->socket_path, value);
	} else if (strcmp(name, "state-dir") == 0) {
		wanted = "a path";
		taken = take_path(config->state_directory, value);
	} else if (strcmp(name, "history-rate") == 0) {
		wanted = "a whole number of samples per second from 0 to 10000";
		taken = parse_number(value, 0, MAX_HISTORY_RATE, &config->history_rate) == 0;
	} else if (strcmp(name, "history-size") == 0) {
		wanted = "a size of 16K or more, such as 512M or 2G";
		taken = parse_size(value, &config->history_size) == 0 &&
			config->history_size >= MIN_HISTORY_SIZE;
	} else if (strcmp(name, "history-age") == 0) {
		wanted = "a time with a unit, such as 12h or 7d";
		taken = take_age(&config->history_age_ns, value);
	} else if (strcmp(name, "access") == 0) {
		wanted = "all or group";
		taken = take_choice(&config->group_only, value, "all", "group");
	} else if (strcmp(name, "user-memory") == 0) {
		wanted = "a size, such as 128M or 1G";
		taken = parse_size(value, &config->user_memory) == 0;
	} else if (strcmp(name, "memory") == 0) {
		wanted = "a size of 128M or more, such as 512M or 4G";
		taken = parse_size(value, &config->memory) == 0 && config->memory >= MIN_MEMORY;
	} else if (strcmp(name, "probes") == 0) {
		wanted = "yes or no";
		taken = take_choice(&config->no_probes, value, "yes", "no");
	} else if (strcmp(name, "unwind") == 0) {
		wanted = "kernel or copy";
		taken = take_choice(&config->always_copy, value, "kernel", "copy");
	} else {
		return error_set(error, -EINVAL, "there is no setting \"%s\"", name);
	}
	return taken ? 0
		     : error_set(error, -EINVAL, "%s takes %s, not \"%s\"", name, wanted, value);
}

static int apply_options(struct config *config, const char **file, int argc, char **argv)
{
	struct error error;
	int option, at;
	u64 number;

	optind = 0;
	while ((option = getopt_long(argc, argv, ":hV", options, &at)) != -1) {
		switch (option) {
		case OPTION_CONFIG:
			*file = optarg;
			break;
		case OPTION_CONNECTION:
			if (parse_number(optarg, 0, INT_MAX, &number) < 0)
				return usage_error("--connection takes a descriptor, not \"%s\"",
						   optarg);
			config->connection = (int)number;
			break;
		case OPTION_CHECK:
			config->checks = true;
			break;
		case 'h':
			return fputs(help, stdout) < 0;
		case 'V':
			return puts("thprofd " THPROF_VERSION) < 0;
		case ':':
			return usage_error("%s needs a value", argv[optind - 1]);
		case '?':
			return usage_error("unknown option %s", argv[optind - 1]);
		default:
			if (config_set(config, options[at].name, optarg ?: "", &error) < 0)
				return usage_error("--%s", error.text);
		}
	}
	return optind < argc ? usage_error("unexpected argument \"%s\"", argv[optind]) : -1;
}

/* The lowest memory.max of the daemon's cgroup and those above it, or UINT64_MAX. */
static u64 cgroup_memory_limit(void)
{
	u64 lowest = UINT64_MAX, limit;
	char text[PATH_MAX] = "\n";

	read_short_file("/proc/self/cgroup", text + 1, sizeof(text) - 1);

	char *cgroup = strstr(text, "\n0::/");

	if (!cgroup)
		return lowest;
	cgroup += strlen("\n0::");
	for (char *end = strchrnul(cgroup, '\n'); end; end = strrchr(cgroup, '/')) {
		*end = '\0';

		AUTO_FREE char *path = xasprintf("/sys/fs/cgroup%s/memory.max", cgroup);

		if (read_number_file(path, 1, UINT64_MAX, &limit) == 0)
			lowest = MIN(lowest, limit);
	}
	return lowest;
}

int config_parse(struct config *config, int argc, char **argv)
{
	struct settings_reader reader = { config_set, config, "thprofd" };
	const char *file = NULL;

	*config = (struct config){
		.socket_path = DEFAULT_SOCKET_PATH,
		.connection = -1,
		.history_rate = DEFAULT_HISTORY_RATE,
		.history_size = DEFAULT_HISTORY_SIZE,
		.history_age_ns = DEFAULT_HISTORY_AGE_NS,
		.user_memory = DEFAULT_USER_MEMORY,
	};

	int status = apply_options(config, &file, argc, argv);

	if (status >= 0)
		return status;
	if (config->connection >= 0) {
		config->state_directory[0] = '\0';
		/* It has no other users to serve, and its cgroup is its client's. */
		config->user_memory = config->memory = UINT64_MAX;
		return -1;
	}
	if (settings_file_read(&reader, file ?: DEFAULT_CONFIG_PATH, !file) < 0)
		return EXIT_USAGE;
	/* The command line names the file, and also overrides it. */
	status = apply_options(config, &file, argc, argv);
	config->memory = MIN(config->memory ?: UINT64_MAX, cgroup_memory_limit());
	if (config->memory == UINT64_MAX)
		config->memory = DEFAULT_MEMORY;
	if (config->history_rate && !config->state_directory[0])
		take_path(config->state_directory, DEFAULT_STATE_DIRECTORY);
	return status;
}
