#include "tests/unit/recordings.h"

#include <string.h>
#include <sys/mman.h>

#include "lib/base/io.h"
#include "lib/encoding/decoder.h"
#include "tests/unit/unit.h"

static u32 random_string(struct profile *profile, u64 *seed)
{
	char text[12] = "";

	for (size_t i = 0, length = random_below(seed, sizeof(text)); i < length; i++)
		text[i] = (char)(1 + random_below(seed, 255));
	return profile_add_string(profile, text);
}

static u32 random_frame(struct profile *profile, u64 *seed)
{
	struct profile_module module = {
		.path = random_string(profile, seed),
		.name = random_string(profile, seed),
		.build_id = random_string(profile, seed),
		.flags = random_magnitude(seed),
		.text_address = random_magnitude(seed),
		.text_offset = random_magnitude(seed),
		.text_size = random_magnitude(seed),
	};
	struct profile_function function = {
		.name = random_string(profile, seed),
		.module = profile_add_module(profile, &module),
		.file = random_string(profile, seed),
		.line = random_magnitude(seed),
		.kind = random_below(seed, FUNCTION_KINDS),
		.flags = random_magnitude(seed),
	};
	struct profile_frame frame = {
		.function = profile_add_function(profile, &function),
		.line = random_magnitude(seed),
		.address = random_magnitude(seed),
	};

	return profile_add_frame(profile, &frame);
}

static u32 random_thread(struct profile *profile, u64 *seed)
{
	struct profile_thread thread = {
		.start_ns = random_magnitude(seed),
		.process_start_ns = random_magnitude(seed),
		.pid = random_magnitude(seed),
		.tid = random_magnitude(seed),
		.name = random_string(profile, seed),
		.process = random_string(profile, seed),
	};
	struct profile_usage usage = {
		.time_ns = random_magnitude(seed),
		.cpu_ns = random_magnitude(seed),
		.runqueue_ns = random_magnitude(seed),
		.voluntary_switches = random_magnitude(seed),
		.involuntary_switches = random_magnitude(seed),
		.thread = profile_add_thread(profile, &thread),
	};

	profile_add_usage(profile, &usage);
	return usage.thread;
}

void add_random_samples(struct profile *profile, u64 *seed, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i % 8 == 0) {
			random_frame(profile, seed);
			random_thread(profile, seed);
		}

		u32 parent = random_below(seed, profile->stacks.count);
		u32 frame = random_below(seed, profile->frames.count);
		struct profile_sample sample = {
			.time_ns = random_magnitude(seed) / NS_PER_US * NS_PER_US,
			.ns = random_magnitude(seed),
			.count = (u32)random_magnitude(seed),
			.thread = random_below(seed, profile->threads.count),
			.stack = profile_add_stack(profile, parent, frame),
		};

		profile_add_sample(profile, &sample);
	}
	profile_count(profile, COUNTER_TAKEN, count);
}

static void add_string(struct buffer *out, const struct profile *profile, u32 id)
{
	const char *text = profile_string(profile, id);

	buffer_add(out, text, strlen(text) + 1);
}

#define ADD_FIELD(out, field) buffer_add(out, &(field), sizeof(field))

static void describe_thread(struct buffer *out, const struct profile *profile, u32 id)
{
	const struct profile_thread *thread = profile_thread(profile, id);

	buffer_add(out, thread, offsetof(struct profile_thread, name));
	add_string(out, profile, thread->name);
	add_string(out, profile, thread->process);
}

static void describe_frame(struct buffer *out, const struct profile *profile, u32 id)
{
	const struct profile_frame *frame = profile_frame(profile, id);
	const struct profile_function *function = profile_function(profile, frame->function);
	const struct profile_module *module = profile_module(profile, function->module);

	ADD_FIELD(out, frame->line);
	ADD_FIELD(out, frame->address);
	add_string(out, profile, function->name);
	add_string(out, profile, function->file);
	ADD_FIELD(out, function->line);
	ADD_FIELD(out, function->kind);
	ADD_FIELD(out, function->flags);
	add_string(out, profile, module->path);
	add_string(out, profile, module->name);
	add_string(out, profile, module->build_id);
	ADD_FIELD(out, module->flags);
	ADD_FIELD(out, module->text_address);
	ADD_FIELD(out, module->text_offset);
	ADD_FIELD(out, module->text_size);
}

void describe(const struct profile *profile, struct description *description)
{
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		buffer_add(&description->samples, sample, offsetof(struct profile_sample, thread));
		describe_thread(&description->samples, profile, sample->thread);
		for (u32 id = sample->stack; id; id = profile_stack(profile, id)->parent)
			describe_frame(&description->samples, profile,
				       profile_stack(profile, id)->frame);
	}
	for (size_t i = 0; i < profile->usage.count; i++) {
		const struct profile_usage *usage = &profile->usage.items[i];

		buffer_add(&description->usage, usage, offsetof(struct profile_usage, thread));
		describe_thread(&description->usage, profile, usage->thread);
	}
}

void description_release(struct description *description)
{
	buffer_release(&description->samples);
	buffer_release(&description->usage);
}

int decode_bytes(const void *data, size_t size, struct profile *profile, struct error *error)
{
	AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);

	assert_int_equal(write_all(fd, data, size), 0);
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	return decode_recording(fd, NULL, 0, profile, error);
}
