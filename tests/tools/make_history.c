/*
 * make_history FOLDER CPUS MIB: fills a state directory with that much history, up to now, of a
 * machine whose CPUs are all busy. 50 services of 40 threads each run 2,000 call paths each.
 */
#include <fcntl.h>
#include <math.h>

#include "daemon/ipc/segment.h"
#include "daemon/monitor/state.h"
#include "lib/base/io.h"
#include "lib/base/parse.h"
#include "lib/encoding/chunk.h"
#include "lib/encoding/encoder.h"

#define RATE 19
#define SNAPSHOT_SECONDS 4
#define SERVICES 50
#define THREADS 40
#define PATH_BITS 11
#define SHARED_DEPTH 9

/* From 0 to limit - 1, with the skew of real profiles: the nth is about 1/n as likely. */
static u32 skewed(u32 limit)
{
	return (u32)pow(limit + 1, drand48()) - 1;
}

static u32 add_frame(struct profile *profile, u32 service, u32 place, u32 address)
{
	char name[64];

	snprintf(name, sizeof(name), "service%u::Handler%u::run", service, place);

	struct profile_function function = { .name = profile_add_string(profile, name) };
	struct profile_frame frame = {
		.function = profile_add_function(profile, &function),
		.address = place * 4096 + address,
	};

	return profile_add_frame(profile, &frame);
}

static u32 add_stack(struct profile *profile, u32 service)
{
	u32 path = skewed(1 << PATH_BITS), stack = 0;

	for (u32 depth = 0; depth < SHARED_DEPTH; depth++)
		stack = profile_add_stack(profile, stack, add_frame(profile, service, depth, 0));
	for (u32 bit = PATH_BITS; bit--;)
		stack = profile_add_stack(profile, stack,
					  add_frame(profile, service, bit * 32 + (path >> bit) % 32,
						    bit ? 0 : skewed(16)));
	return stack;
}

static u32 add_thread(struct profile *profile, u32 service)
{
	AUTO_FREE char *name = xasprintf("service%u", service);
	AUTO_FREE char *cgroup = xasprintf("/system.slice/%s.service", name);
	struct profile_thread thread = {
		.pid = 1000 + service * THREADS,
		.tid = 1000 + service * THREADS + (u32)lrand48() % THREADS,
		.name = profile_add_string(profile, name),
		.process = profile_add_string(profile, name),
		.cgroup = profile_add_string(profile, cgroup),
	};

	return profile_add_thread(profile, &thread);
}

static void make_segment(u64 start_ns, u64 cpus, struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);
	u64 period_ns = profile->period_ns = NS_PER_SEC / RATE;
	u64 count = SEGMENT_SPAN_NS / NS_PER_SEC * RATE * cpus;

	profile->start_ns = start_ns;
	stream_add_header(out);
	for (u64 i = 1; i <= count; i++) {
		u32 service = skewed(SERVICES);
		struct profile_sample sample = {
			.time_ns = profile->end_ns = start_ns + (i - 1) * period_ns / cpus,
			.ns = period_ns,
			.count = 1,
			.thread = add_thread(profile, service),
			.stack = add_stack(profile, service),
		};

		profile_add_sample(profile, &sample);
		if (i % (cpus * RATE * SNAPSHOT_SECONDS) == 0)
			encoder_flush(encoder, i == count, out);
	}
}

/* All segments have one content, which the daemon moves in time as after a step of the clock. */
int main(int argc, char **argv)
{
	AUTO_BUFFER struct buffer bytes = {};
	struct segment_id id = segment_now(0);
	u64 cpus, mebibytes;

	if (argc != 4 || parse_number(argv[2], 1, 4096, &cpus) < 0 ||
	    parse_number(argv[3], 1, 1 << 20, &mebibytes) < 0)
		return EXIT_USAGE;

	CLEANUP(state_close) struct state state = STATE_INIT;

	if (!state_open(&state, argv[1]))
		return EXIT_FAILURE;

	id.start_ns -= SEGMENT_SPAN_NS;
	make_segment(id.start_ns, cpus, &bytes);
	for (id.number = 1; id.number <= mebibytes * MIB / bytes.size; id.number++) {
		id.uptime_ns = id.number * SEGMENT_SPAN_NS;

		AUTO_CLOSE int fd =
			state_serve(&state, &(struct segment_request){ SEGMENT_CREATE, id });

		if (write_all(fd, bytes.data, bytes.size) < 0)
			return log_error(EXIT_FAILURE, "cannot write to %s", argv[1]);
	}
	return EXIT_SUCCESS;
}
