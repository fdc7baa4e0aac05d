#include "daemon/check/check.h"
#include "daemon/monitor/monitor.h"
#include "lib/base/standard_streams.h"

int main(int argc, char **argv)
{
	struct config config;

	if (standard_streams_reserve() < 0)
		return EXIT_FAILURE;

	int status = config_parse(&config, argc, argv);

	if (status >= 0)
		return status;
	return config.checks ? check_run(&config) : monitor_run(&config);
}
