/*
 * make_history FOLDER CPUS MIB [DAYS]: fills a state directory with that much history, up to now,
 * of a machine whose CPUs are all busy. 50 services of 40 threads each run 2,000 call paths each.
 * With DAYS it has what sweeps add too, and at least that many days, in links to one file.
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

/* Every thread is active, so each has usage and two rows of short waits in every third snapshot. */
#define SNAPSHOTS_PER_USAGE 3
#define YOUNG_WAITS_PER_SECOND 48
#define LONG_WAITS_PER_SECOND 5
#define WAIT_PLACES 8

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

static u32 add_thread(struct profile *profile, u32 service, u32 number)
{
	AUTO_FREE char *name = xasprintf("service%u", service);
	AUTO_FREE char *cgroup = xasprintf("/system.slice/%s.service", name);
	struct profile_thread thread = {
		.pid = 1000 + service * THREADS,
		.tid = 1000 + service * THREADS + number,
		.name = profile_add_string(profile, name),
		.process = profile_add_string(profile, name),
		.cgroup = profile_add_string(profile, cgroup),
	};

	return profile_add_thread(profile, &thread);
}

static struct profile_sample make_wait(struct profile *profile, u32 thread, enum thread_state state,
				       u64 span_ms, u64 ms)
{
	u32 service = thread / THREADS, stack = 0;
	struct attribute_set set = { .values[ATTR_STATE] = state };

	for (u32 depth = 0; depth < SHARED_DEPTH; depth++)
		stack = profile_add_stack(profile, stack, add_frame(profile, service, depth, 0));
	stack = profile_add_stack(profile, stack,
				  add_frame(profile, service, 1000 + skewed(WAIT_PLACES), 0));
	if (state == STATE_BLOCKED) {
		set.values[ATTR_REASON] = WAIT_CONDITION;
		set.values[ATTR_WAKER] = profile_add_waker(profile, WAKER_UNKNOWN);
	}
	set.values[ATTR_LENGTH] = ms == span_ms ? 0 : 1 + (1U << skewed(16));
	return (struct profile_sample){
		.time_ns = profile->end_ns,
		.ns = ms * NS_PER_MS,
		.count = (double)span_ms,
		.thread = add_thread(profile, service, thread % THREADS),
		.stack = state == STATE_RUNNABLE
				 ? profile_add_stack(profile, add_stack(profile, service),
						     profile_add_marker(profile, MARKER_RUNNABLE))
				 : profile_add_stack(profile, stack,
						     profile_add_marker(profile, MARKER_BLOCKED)),
		.attributes = profile_add_attributes(profile, &set),
	};
}

static void add_wait(struct profile *profile, u32 thread, enum thread_state state, u64 span_ms,
		     u64 ms)
{
	struct profile_sample wait = make_wait(profile, thread, state, span_ms, ms);

	VECTOR_PUSH(&profile->waits, wait);
}

static u32 any_thread(void)
{
	return (u32)lrand48() % (SERVICES * THREADS);
}

/* `cpu_ns` has each thread's sampled time since its last usage. */
static void add_sweeps(struct profile *profile, u64 snapshot, u64 *cpu_ns)
{
	u64 span_ms = 1000ULL * SNAPSHOTS_PER_USAGE * SNAPSHOT_SECONDS;

	for (int i = 0; i < YOUNG_WAITS_PER_SECOND * SNAPSHOT_SECONDS; i++)
		add_wait(profile, any_thread(), STATE_BLOCKED, 4000, lrand48() % 3999 + 1);
	for (int i = 0; i < LONG_WAITS_PER_SECOND * SNAPSHOT_SECONDS; i++) {
		u64 ms = 1000 + skewed(3000);

		add_wait(profile, any_thread(), STATE_BLOCKED, ms, ms);
	}
	if (snapshot == 1) {
		struct profile_incident stall = {
			.example = make_wait(profile, 0, STATE_BLOCKED, 3000, 3000), .threads = 1
		};

		VECTOR_PUSH(&profile->incidents, stall);
	}
	if (snapshot % SNAPSHOTS_PER_USAGE)
		return;
	for (u32 thread = 0; thread < SERVICES * THREADS; thread++) {
		struct profile_usage usage = {
			.time_ns = profile->end_ns,
			.span_ns = span_ms * NS_PER_MS,
			.cpu_ns = cpu_ns[thread] + lrand48() % NS_PER_MS,
			.runqueue_ns = lrand48() % (20 * NS_PER_MS),
			.voluntary_switches = lrand48() % 5000,
			.involuntary_switches = lrand48() % 100,
			.thread = add_thread(profile, thread / THREADS, thread % THREADS),
		};

		profile_add_usage(profile, &usage);
		add_wait(profile, thread, STATE_BLOCKED, span_ms, span_ms / 2 + lrand48() % 5000);
		if (usage.runqueue_ns >= 5 * NS_PER_MS)
			add_wait(profile, thread, STATE_RUNNABLE, span_ms,
				 usage.runqueue_ns / NS_PER_MS);
		cpu_ns[thread] = 0;
	}
	profile_add_usage_time(profile, profile->end_ns);
}

static void make_segment(u64 start_ns, u64 cpus, bool is_swept, struct buffer *out)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(encoder_freep) struct encoder *encoder = encoder_new(profile);
	u64 period_ns = profile->period_ns = NS_PER_SEC / RATE;
	u64 count = SEGMENT_SPAN_NS / NS_PER_SEC * RATE * cpus;

	u64 cpu_ns[SERVICES * THREADS] = {};

	profile->start_ns = start_ns;
	profile->is_history = is_swept;
	if (is_swept)
		profile_add_usage_time(profile, start_ns);
	stream_add_header(out);
	for (u64 i = 1; i <= count; i++) {
		u32 service = skewed(SERVICES);
		struct profile_sample sample = {
			.time_ns = profile->end_ns = start_ns + (i - 1) * period_ns / cpus,
			.ns = period_ns,
			.count = 1,
			.thread = add_thread(profile, service, (u32)lrand48() % THREADS),
			.stack = add_stack(profile, service),
		};

		profile_add_sample(profile, &sample);
		cpu_ns[profile_thread(profile, sample.thread)->tid - 1000] += period_ns;
		if (i % (cpus * RATE * SNAPSHOT_SECONDS))
			continue;
		if (is_swept)
			add_sweeps(profile, i / (cpus * RATE * SNAPSHOT_SECONDS), cpu_ns);
		encoder_flush(encoder, i == count, out);
	}
}

/* All segments have one content, which the daemon moves in time as after a step of the clock. */
int main(int argc, char **argv)
{
	AUTO_BUFFER struct buffer bytes = {};
	struct segment_id id = segment_now(0);
	u64 cpus, mebibytes, days = 0;
	char first[SEGMENT_NAME_SIZE], name[SEGMENT_NAME_SIZE];

	if (argc < 4 || (argc > 4 && parse_number(argv[4], 0, 1000, &days) < 0) ||
	    parse_number(argv[2], 1, 4096, &cpus) < 0 ||
	    parse_number(argv[3], 1, 1 << 20, &mebibytes) < 0)
		return EXIT_USAGE;

	CLEANUP(state_close) struct state state = STATE_INIT;

	if (!state_open(&state, argv[1]))
		return EXIT_FAILURE;

	id.start_ns -= SEGMENT_SPAN_NS;
	make_segment(id.start_ns, cpus, argc > 4, &bytes);

	u64 count = MAX(mebibytes * MIB / bytes.size, days * 86400 * NS_PER_SEC / SEGMENT_SPAN_NS);

	for (id.number = 1; id.number <= count; id.number++) {
		id.uptime_ns = id.number * SEGMENT_SPAN_NS;
		segment_name(&id, id.number == 1 ? first : name);
		if (days && id.number > 1 &&
		    linkat(state.directory, first, state.directory, name, 0) == 0)
			continue;

		AUTO_CLOSE int fd =
			state_serve(&state, &(struct segment_request){ SEGMENT_CREATE, id });

		if (write_all(fd, bytes.data, bytes.size) < 0)
			return log_error(EXIT_FAILURE, "cannot write to %s", argv[1]);
	}
	return EXIT_SUCCESS;
}
