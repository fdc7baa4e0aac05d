#include "daemon/monitor/monitor.h"

int main(int argc, char **argv)
{
	struct config config;
	int status = config_parse(&config, argc, argv);

	return status >= 0 ? status : monitor_run(&config);
}
