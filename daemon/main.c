#include "daemon/monitor/monitor.h"
#include "lib/base/standard_streams.h"

int main(int argc, char **argv)
{
	struct config config;

	if (standard_streams_reserve() < 0)
		return EXIT_FAILURE;

	int status = config_parse(&config, argc, argv);

	return status >= 0 ? status : monitor_run(&config);
}
