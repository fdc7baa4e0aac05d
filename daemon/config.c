#include "daemon/config.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "lib/base/parse.h"
#include "lib/protocol/message.h"

#define DEFAULT_STATE_DIRECTORY "/var/lib/thprof"

#define usage_error(format, ...)                                                                   \
	log_error(EXIT_USAGE, format "; see \"thprofd --help\"", __VA_ARGS__)

static const char help[] =
	"Usage: thprofd [OPTION]...\n"
	"Sample threads' stacks for thprofctl. It stays in the foreground.\n"
	"\n"
	"  --socket PATH         listen here (default " DEFAULT_SOCKET_PATH ")\n"
	"  --state-dir DIR       keep state here (default " DEFAULT_STATE_DIRECTORY ")\n"
	"  --unwind kernel|copy  walk user stacks in BPF (default), or from copies in the daemon\n"
	"  --connection FD       serve only this connected socket, and exit when it closes\n"
	"  --help, --version\n"
	"\n"
	"Examples:\n"
	"  systemctl start thprofd\n"
	"  unshare -pf --mount-proc thprofd --socket /tmp/own.sock    # sees only that namespace\n";

enum {
	OPTION_SOCKET = 256,
	OPTION_STATE,
	OPTION_UNWIND,
	OPTION_CONNECTION
};

static const struct option options[] = {
	{ "socket", required_argument, NULL, OPTION_SOCKET },
	{ "state-dir", required_argument, NULL, OPTION_STATE },
	{ "unwind", required_argument, NULL, OPTION_UNWIND },
	{ "connection", required_argument, NULL, OPTION_CONNECTION },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static int apply_option(struct config *config, int option, const char *word)
{
	u64 number;

	switch (option) {
	case OPTION_SOCKET:
		config->socket_path = optarg;
		return -1;
	case OPTION_STATE:
		config->state_directory = optarg;
		return -1;
	case OPTION_UNWIND:
		config->always_copy = strcmp(optarg, "copy") == 0;
		if (!config->always_copy && strcmp(optarg, "kernel") != 0)
			return usage_error("--unwind takes kernel or copy, not \"%s\"", optarg);
		return -1;
	case OPTION_CONNECTION:
		if (parse_number(optarg, 0, INT_MAX, &number) < 0)
			return usage_error("--connection takes a descriptor, not \"%s\"", optarg);
		config->connection = (int)number;
		return -1;
	case 'h':
		fputs(help, stdout);
		return EXIT_SUCCESS;
	case 'V':
		puts("thprofd " THPROF_VERSION);
		return EXIT_SUCCESS;
	case ':':
		return usage_error("%s needs a value", word);
	default:
		return usage_error("unknown option %s", word);
	}
}

int config_parse(struct config *config, int argc, char **argv)
{
	int option, status = -1;

	*config = (struct config){
		.socket_path = DEFAULT_SOCKET_PATH,
		.state_directory = DEFAULT_STATE_DIRECTORY,
		.connection = -1,
	};
	while (status < 0 && (option = getopt_long(argc, argv, ":hV", options, NULL)) != -1)
		status = apply_option(config, option, argv[optind - 1]);
	if (status < 0 && optind < argc)
		return usage_error("unexpected argument \"%s\"", argv[optind]);
	return status;
}
