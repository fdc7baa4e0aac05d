#include "daemon/sessions/clocks.h"

#include <errno.h>

#include "daemon/ipc/channel.h"
#include "daemon/base/hash.h"

static int open_clock(struct clocks *clocks, int channel, struct clock_request clock,
		      struct error *error)
{
	struct monitor_request request = { .type = REQUEST_CLOCK, .clock = clock };
	struct monitor_reply reply;
	int link, r = channel_ask(channel, &request, &reply, &link);

	if (r == -ENODEV) /* the CPU is offline */
		return 0;
	if (r < 0) {
		*error = reply.error;
		return r;
	}
	if (link < 0)
		return error_set(error, -EMFILE,
				 "thprofd has too many open files; raise its limit (LimitNOFILE=)");
	VECTOR_PUSH(&clocks->links, link);
	return 0;
}

int clocks_start(struct clocks *clocks, int channel, int cpus, struct error *error)
{
	if (!clocks->rate)
		return 0;

	struct periods periods = periods_choose(clocks->rate, hash_new_seed());
	int r = 0;

	clocks_stop(clocks);
	for (int i = 0; i < cpus * CLOCKS_PER_CPU && r == 0; i++) {
		struct clock_request clock = {
			.rate = clocks->rate,
			.period_ns = periods.ns[i % CLOCKS_PER_CPU],
			.cpu = i / CLOCKS_PER_CPU,
			.session = clocks->session,
			.scope = clocks->idle_work == IDLE_SHARED ? SCOPE_BOTH : SCOPE_TASKS,
		};

		r = open_clock(clocks, channel, clock, error);
		clock.scope = SCOPE_IDLE;
		if (r == 0 && clocks->idle_work == IDLE_APART)
			r = open_clock(clocks, channel, clock, error);
	}
	return r;
}

void clocks_stop(struct clocks *clocks)
{
	for (size_t i = 0; i < clocks->links.count; i++)
		close(clocks->links.items[i]);
	free(TAKE_PTR(clocks->links.items));
	clocks->links.count = clocks->links.capacity = 0;
}
