#include "daemon/check/check.h"
#include "daemon/monitor/monitor.h"
#include "daemon/worker/worker.h"
#include "lib/base/standard_streams.h"

static int run_daemon(const struct config *config)
{
	return monitor_run(config, worker_run);
}

int main(int argc, char **argv)
{
	struct config config;

	if (standard_streams_reserve() < 0)
		return EXIT_FAILURE;

	int status = config_parse(&config, argc, argv);

	if (status >= 0)
		return status;
	return config.checks ? check_run(&config, run_daemon) : run_daemon(&config);
}
