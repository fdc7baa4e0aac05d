#include "daemon/sessions/clocks.h"

#include <errno.h>

#include "daemon/monitor/channel.h"

int clocks_start(struct clocks *clocks, int channel, int cpus, u32 session, u64 rate,
		 struct error *error)
{
	for (int cpu = 0; cpu < cpus; cpu++) {
		struct monitor_request request = { .type = REQUEST_CLOCK,
						   .clock = { rate, cpu, session } };
		struct monitor_reply reply;
		int link, r = channel_ask(channel, &request, &reply, &link);

		if (r == -ENODEV) /* it is offline */
			continue;
		if (r < 0) {
			*error = reply.error;
			return r;
		}
		if (link < 0)
			return error_set(
				error, -EMFILE,
				"thprofd has too many open files; raise its limit (LimitNOFILE=)");
		VECTOR_PUSH(&clocks->links, link);
	}
	return 0;
}

void clocks_stop(struct clocks *clocks)
{
	for (size_t i = 0; i < clocks->links.count; i++)
		close(clocks->links.items[i]);
	free(clocks->links.items);
	*clocks = (struct clocks){};
}
