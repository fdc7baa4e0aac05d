#include "daemon/base/config.h"

#include <errno.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/parse.h"
#include "lib/options/options.h"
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

/* A bare number would be seconds, and whoever writes 7 has days in mind. */
static int take_age(const struct option_spec *option, void *field, const char *value,
		    struct error *error)
{
	return value[strspn(value, "0123456789. ")] ? option_duration(option, field, value, error)
						    : -EINVAL;
}

#define CONFIG(member, parser) INTO(struct config, member, parser)
#define SETTING(member, parser)                                                                    \
	CONFIG(member, parser), .flags = OPTION_SETTING | OPTION_NOT_EMPTY | OPTION_ANY_CASE

static const struct option_spec settings[] = {
	{ "socket", "PATH", "listen here (default " DEFAULT_SOCKET_PATH ")",
	  SETTING(socket_path, option_buffer) },
	{ "state-dir", "DIR", "keep the history here (default " DEFAULT_STATE_DIRECTORY ")",
	  SETTING(state_directory, option_buffer) },
	{ "history-rate", "HZ", "sample everything this often (default 19; 0 turns it off)",
	  SETTING(history_rate, option_number), .max = MAX_HISTORY_RATE,
	  .takes = "a whole number of samples per second from 0 to 10000" },
	{ "history-size", "SIZE", "thin its old part to fit in this (default 512M)",
	  SETTING(history_size, option_size), .min = MIN_HISTORY_SIZE,
	  .takes = "a size of 16K or more, such as 512M or 2G" },
	{ "history-age", "TIME", "keep it for at most this long (default 7d)",
	  SETTING(history_age_ns, take_age), .min = NS_PER_SEC,
	  .takes = "a time with a unit, such as 12h or 7d" },
	{ "history-waits", "on|off",
	  "keep every thread's waits too, and find incidents (default on)",
	  SETTING(history_lacks_waits, option_choice), CHOICES("on", "off") },
	{ "history-titles", "on|off",
	  "keep each process's command line too, which may hold secrets (default off)",
	  SETTING(history_titles, option_choice), CHOICES("off", "on") },
	{ "access", "all|group",
	  "serve every user their own processes (default), or only root and the group " ACCESS_GROUP,
	  SETTING(group_only, option_choice), CHOICES("all", "group") },
	{ "user-memory", "SIZE",
	  "the most for the tables and symbols of one ordinary user's own binaries (default 128M)",
	  SETTING(user_memory, option_size), .takes = "a size, such as 128M or 1G" },
	{ "memory", "SIZE",
	  "stay under this much memory in all (default: the limit of its cgroup, or else 2G)",
	  SETTING(memory, option_size), .min = MIN_MEMORY,
	  .takes = "a size of 128M or more, such as 512M or 4G" },
	{ "probes", "yes|no", "allow the uprobes of \"record --count\" (default yes)",
	  SETTING(no_probes, option_choice), CHOICES("yes", "no") },
	{ "unwind", "kernel|copy",
	  "walk user stacks in BPF (default), or from copies in the daemon",
	  SETTING(always_copy, option_choice), CHOICES("kernel", "copy") },
	{},
};

static const struct option_spec command_options[] = {
	{ "config", "FILE",
	  "read the settings from here first, as \"history-age = 2d\" (default " DEFAULT_CONFIG_PATH
	  ")",
	  CONFIG(settings_file, option_text) },
	{ "connection", "FD", "serve only this connected socket, and exit when it closes",
	  CONFIG(connection, option_number), .max = INT_MAX, .takes = "a descriptor" },
	{ "check", NULL, "try each feature on processes of its own, say what works, and exit",
	  CONFIG(checks, option_flag) },
	{},
};

static const struct command_line command_line = {
	.synopsis = "[OPTION]...",
	.about =
		"Sample threads' stacks for thprofctl, and keep a history. It stays in the foreground.\n",
	SECTIONS({ "Settings", settings, 0 }, { "Options", command_options, 0 }),
	.version = "thprofd " THPROF_VERSION,
	.examples =
		"  systemctl start thprofd\n"
		"  unshare -pf --mount-proc thprofd --socket own.sock --state-dir own    # sees only itself\n",
	.released = "socket state-dir history-rate history-size history-age access unwind "
		    "user-memory memory probes check config connection help version",
};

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

static enum needs needs_of_client(void)
{
	const char *name = getenv(NEEDS_VARIABLE) ?: "";
	enum needs needs = NEEDS_NATIVE;

	while (needs != NEEDS_ALL && strcmp(name, needs_name(needs)) != 0)
		needs--;
	return needs;
}

int config_parse(struct config *config, int argc, char **argv)
{
	*config = (struct config){
		.socket_path = DEFAULT_SOCKET_PATH,
		.connection = -1,
		.history_rate = DEFAULT_HISTORY_RATE,
		.history_size = DEFAULT_HISTORY_SIZE,
		.history_age_ns = DEFAULT_HISTORY_AGE_NS,
		.user_memory = DEFAULT_USER_MEMORY,
	};

	int status = options_parse(&command_line, config, argc, argv);
	const char *file = config->settings_file;

	if (status != OPTIONS_OK)
		return status;
	if (config->connection >= 0) {
		config->state_directory[0] = '\0';
		config->needs = needs_of_client();
		/* It has no other users to serve, and its cgroup is its client's. */
		config->user_memory = config->memory = UINT64_MAX;
		return OPTIONS_OK;
	}
	if (options_read_settings(&command_line, config, file ?: DEFAULT_CONFIG_PATH, !file,
				  "thprofd") < 0)
		return EXIT_USAGE;
	/* The command line names the file, and also overrides it. */
	status = options_parse(&command_line, config, argc, argv);
	config->memory = MIN(config->memory ?: UINT64_MAX, cgroup_memory_limit());
	if (config->memory == UINT64_MAX)
		config->memory = DEFAULT_MEMORY;
	if (config->history_rate && !config->state_directory[0])
		snprintf(config->state_directory, PATH_MAX, "%s", DEFAULT_STATE_DIRECTORY);
	return status;
}
