#include "daemon/pipeline/recorder.h"

#include "daemon/pipeline/waits/wall_samples.h"
#include "lib/base/io.h"
#include "lib/profile/access_filter.h"

/*
 * Then a new segment starts, and names are sent anew as they come. A large machine meets more
 * stacks and has less time to name them again, so the limit follows the samples in a snapshot.
 */
#define SEGMENT_MEMORY (24 * MIB)
#define SEGMENT_MEMORY_PER_SAMPLE KIB
#define MAX_SEGMENT_MEMORY (128 * MIB)

struct recorder {
	const struct kallsyms_handles *kallsyms;
	const struct modules *modules;
	u64 to_epoch_ns; /* fixed, so that a step of the clock misorders nothing */
	struct profile *profile;
	struct symbolizer *symbolizer;
	struct wall_samples *wall_samples;
	struct swept_threads *swept; /* only in the history */
	struct encoder *encoder;
	u32 viewer;
	bool holders;
	struct thread_details details;
	struct profile *shown; /* to an ordinary user; it is then this that is encoded */
	struct access_filter *access_filter;
	struct sample_counters sent, unsent;
	u64 threadless_lost;
	/* By state: */
	u64 threadless_lost_ns[THREAD_STATES];
	u64 wall_ns[THREAD_STATES]; /* delivered or lost */
};

static struct profile *new_profile(const struct recorder *recorder,
				   const struct recording_info *info)
{
	struct profile *profile = profile_new();

	profile->start_ns = info->start_ns + recorder->to_epoch_ns;
	profile->period_ns = info->period_ns;
	profile->grouping = info->grouping;
	profile->value_type = info->value_type;
	profile->host = profile_add_string(profile, info->host);
	profile->target = profile_add_string(profile, info->target);
	return profile;
}

static void start_segment(struct recorder *recorder, const struct recording_info *info)
{
	struct profile *profile = recorder->profile = new_profile(recorder, info);

	recorder->symbolizer = symbolizer_new(profile, recorder->kallsyms, recorder->modules);
	recorder->wall_samples = wall_samples_new(profile, recorder->symbolizer, recorder->kallsyms,
						  recorder->modules, recorder->holders);
	symbolizer_set_details(recorder->symbolizer, &recorder->details);
	if (recorder->viewer) {
		recorder->shown = new_profile(recorder, info);
		recorder->access_filter =
			access_filter_new(profile, recorder->shown, recorder->viewer);
	}
	recorder->encoder = encoder_new(recorder->shown ?: profile);
}

static struct sweep_output sweep_output(const struct recorder *recorder)
{
	recorder->profile->is_history = true;
	return (struct sweep_output){ recorder->profile, recorder->symbolizer,
				      recorder->to_epoch_ns };
}

struct swept_threads *recorder_take_sweeps(struct recorder *recorder, u64 start_ns)
{
	struct sweep_output output = sweep_output(recorder);

	return recorder->swept = swept_threads_new(&output, start_ns);
}

void recorder_drop_sweeps(struct recorder *recorder)
{
	swept_threads_free(TAKE_PTR(recorder->swept));
	profile_count(recorder->profile, COUNTER_UNSWEPT, 1);
}

static void renew_segment(struct recorder *recorder)
{
	CLEANUP(profile_freep) struct profile *old = recorder->profile;
	struct recording_info info = {
		.start_ns = old->end_ns - recorder->to_epoch_ns,
		.period_ns = old->period_ns,
		.grouping = old->grouping,
		.value_type = old->value_type,
		.host = profile_string(old, old->host),
		.target = profile_string(old, old->target),
	};

	wall_samples_free(recorder->wall_samples);
	symbolizer_free(recorder->symbolizer);
	encoder_free(recorder->encoder);
	access_filter_free(recorder->access_filter);
	profile_free(recorder->shown);
	start_segment(recorder, &info);
	if (recorder->swept) {
		struct sweep_output output = sweep_output(recorder);

		swept_threads_move(recorder->swept, &output);
	}
}

void recorder_renew(struct recorder *recorder, u64 to_epoch_ns)
{
	recorder->to_epoch_ns = to_epoch_ns;
	recorder->profile->end_ns = now_ns() + to_epoch_ns;
	renew_segment(recorder);
}

struct recorder *recorder_new(const struct recording_info *info,
			      const struct kallsyms_handles *kallsyms,
			      const struct modules *modules)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->kallsyms = kallsyms;
	recorder->modules = modules;
	recorder->viewer = info->viewer;
	recorder->holders = info->holders;
	recorder->details = info->details;
	recorder->to_epoch_ns = clock_ns(CLOCK_REALTIME) - now_ns();
	start_segment(recorder, info);
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	swept_threads_free(recorder->swept);
	wall_samples_free(recorder->wall_samples);
	symbolizer_free(recorder->symbolizer);
	encoder_free(recorder->encoder);
	access_filter_free(recorder->access_filter);
	profile_free(recorder->shown);
	profile_free(recorder->profile);
	free(recorder);
}

static struct profile_sample make_sample(struct recorder *recorder, const struct task_id *task,
					 u64 time_ns, u32 stack, u64 count)
{
	return (struct profile_sample){
		.time_ns = time_ns + recorder->to_epoch_ns,
		.ns = count * recorder->profile->period_ns,
		.count = (double)count,
		.thread = task ? symbolizer_thread(recorder->symbolizer, task) : 0,
		.stack = stack,
	};
}

/* Where the sweep itself had the CPU, the last thread that was sampled there stands for its holder.
 */
static void guess_holder_of_cpu(struct recorder *recorder, struct profile_sample *wait, u64 cpu)
{
	struct profile *profile = recorder->profile;
	u64 since_ns = wait->time_ns + recorder->to_epoch_ns - 2 * profile->period_ns;

	for (size_t i = profile->samples.count;
	     i-- && profile->samples.items[i].time_ns > since_ns;) {
		const struct profile_sample *sample = &profile->samples.items[i];
		const struct profile_thread *thread = profile_thread(profile, sample->thread);

		if (sample_get(profile, sample, ATTR_CPU) == cpu + 1 && thread->tid &&
		    thread->tid != profile_thread(profile, wait->thread)->tid)
			return sample_set(profile, wait, ATTR_HOLDER, sample->thread);
	}
}

static void deliver_swept(struct recorder *recorder, const struct raw_sample *sample,
			  struct profile_sample wait)
{
	wait.time_ns = sample->event.time_ns;
	wait.ns = sample->event.wall.weight_ns;
	wall_samples_describe(recorder->wall_samples, sample, &wait);
	if (sample->event.wall.state == SAMPLE_RUNNABLE &&
	    !sample_get(recorder->profile, &wait, ATTR_HOLDER) &&
	    !sample_get(recorder->profile, &wait, ATTR_REASON))
		guess_holder_of_cpu(recorder, &wait, sample->event.cpu);
	if (recorder->swept)
		swept_threads_add_wait(recorder->swept, &sample->event.wall.swept, &wait);
}

static void add_growth(struct profile *profile, const struct sample_event *event,
		       struct profile_sample sample)
{
	static const enum memory_kind kinds[MEMORY_SOURCES] = {
		[MEMORY_FILE] = MEMORY_KIND_FILE,
		[MEMORY_ANONYMOUS] = MEMORY_KIND_ANONYMOUS,
		[MEMORY_HUGETLB] = MEMORY_KIND_HUGETLB,
		[MEMORY_SHARED] = MEMORY_KIND_SHARED,
	};

	sample.value = event->wall.weight_bytes;
	sample_set(profile, &sample, ATTR_MEMORY, kinds[event->wall.memory % MEMORY_SOURCES]);
	profile_add_sample(profile, &sample);
}

static void deliver(struct recorder *recorder, const struct raw_sample *sample, u32 stack)
{
	/* Views take a thread's last name from its usage, which a sleeper may have no more of. */
	if (symbolizer_adopt_name(recorder->symbolizer, &sample->event.task, sample->user))
		recorder_add_usage(recorder, &sample->event.task, now_ns(),
				   (struct profile_usage){});

	struct profile_sample made =
		make_sample(recorder, &sample->event.task, sample->event.time_ns, stack, 1);

	if (sample->event.wall.kind == WALL_SWEPT)
		return deliver_swept(recorder, sample, made);
	if (sample->event.wall.state == SAMPLE_RUNNING && sample->event.wall.kind == WALL_SAMPLED)
		sample_set(recorder->profile, &made, ATTR_CPU, sample->event.cpu + 1);
	recorder->wall_ns[sample->event.wall.state] += sample->event.wall.weight_ns;
	if (profile_is_memory(recorder->profile))
		add_growth(recorder->profile, &sample->event, made);
	else if (sample->event.wall.weight_ns)
		wall_samples_add(recorder->wall_samples, sample, made);
	else
		profile_add_sample(recorder->profile, &made);
	recorder->unsent.by_end[stack_end(sample->user, sample->kernel)]++;
}

void recorder_add(struct recorder *recorder, const struct raw_sample *sample)
{
	deliver(recorder, sample,
		symbolizer_stack(recorder->symbolizer, sample->user, sample->kernel));
}

bool recorder_add_known(struct recorder *recorder, const struct raw_sample *sample)
{
	u32 stack = symbolizer_known_stack(recorder->symbolizer, sample->user, sample->kernel);

	if (stack == POOL_NONE ||
	    (sample->waker_user &&
	     symbolizer_known_stack(recorder->symbolizer, sample->waker_user, NULL) == POOL_NONE))
		return false;
	deliver(recorder, sample, stack);
	return true;
}

/* `count` is for a recording without a period. */
static void add_lost(struct recorder *recorder, const struct task_id *task, u64 time_ns, u64 ns,
		     u64 count, enum thread_state state)
{
	u64 period = recorder->profile->period_ns;
	u32 stack = symbolizer_marked_stack(recorder->symbolizer, 0, MARKER_LOST);
	struct profile_sample sample =
		make_sample(recorder, task, time_ns, stack, period ? howmany(ns, period) : count);
	struct attribute_set set = { .values[ATTR_STATE] = state };

	sample.ns = ns;
	if (state == STATE_BLOCKED) {
		set.values[ATTR_REASON] = WAIT_UNKNOWN;
		set.values[ATTR_WAKER] = profile_add_waker(recorder->profile, WAKER_UNKNOWN);
	}
	sample.attributes = profile_add_attributes(recorder->profile, &set);
	profile_add_sample(recorder->profile, &sample);
}

void recorder_lose(struct recorder *recorder, const struct task_id *task, u64 time_ns,
		   enum loss loss, u64 count, const u64 wall_ns[THREAD_STATES])
{
	u64 cpu_ns[THREAD_STATES] = { [STATE_RUNNING] = count * recorder->profile->period_ns };
	const u64 *ns = recorder->profile->value_type == VALUE_CPU ? cpu_ns : wall_ns;

	recorder->unsent.lost[loss] += count;
	recorder->threadless_lost += task ? 0 : count;
	for (u32 state = 0; state < THREAD_STATES; state++) {
		recorder->wall_ns[state] += wall_ns[state];
		if (task && ns[state])
			add_lost(recorder, task, time_ns, ns[state], count, state);
		else
			recorder->threadless_lost_ns[state] += ns[state];
	}
}

u64 recorder_wall_ns(const struct recorder *recorder, enum thread_state state)
{
	return recorder->wall_ns[state];
}

void recorder_add_usage(struct recorder *recorder, const struct task_id *task, u64 time_ns,
			struct profile_usage usage)
{
	usage.thread = task ? symbolizer_thread(recorder->symbolizer, task) : 0;
	usage.time_ns = time_ns + recorder->to_epoch_ns;
	profile_add_usage(recorder->profile, &usage);
}

void recorder_update_title(struct recorder *recorder, const struct task_id *task, u64 time_ns)
{
	if (symbolizer_lacks_title(recorder->symbolizer, task))
		recorder_add_usage(recorder, task, time_ns, (struct profile_usage){});
}

void recorder_add_usage_time(struct recorder *recorder, u64 time_ns)
{
	profile_add_usage_time(recorder->profile, time_ns + recorder->to_epoch_ns);
}

void recorder_add_calls(struct recorder *recorder, const struct task_id *task, const char *path,
			const struct binary *binary, const char *function, u64 count)
{
	u32 thread = task ? symbolizer_thread(recorder->symbolizer, task) : 0;

	profile_add_calls(recorder->profile, thread,
			  symbolizer_function(recorder->symbolizer, path, binary, function), count);
}

void recorder_mark_calls_shared(struct recorder *recorder, const char *description)
{
	AUTO_FREE char *name = xasprintf(COUNTER_CALLS_SHARED "%s", description);

	profile_count(recorder->profile, name, 1);
}

void recorder_count(struct recorder *recorder, const char *counter, u64 amount)
{
	if (amount)
		profile_count(recorder->profile, counter, amount);
}

void recorder_set_start(struct recorder *recorder, u64 start_ns)
{
	recorder->profile->start_ns = start_ns + recorder->to_epoch_ns;
}

/* The samples themselves do not count: each snapshot takes them away. */
static bool segment_is_full(const struct recorder *recorder)
{
	size_t samples = recorder->profile->samples.count;
	size_t used = profile_memory(recorder->profile) + symbolizer_memory(recorder->symbolizer) -
		      samples * sizeof(struct profile_sample);
	size_t earned = recorder->viewer ? 0 : samples * SEGMENT_MEMORY_PER_SAMPLE;

	return used > MAX(SEGMENT_MEMORY, MIN(earned, MAX_SEGMENT_MEMORY));
}

/* As in deliver(), for threads that have had no sample. */
static void rename_threads(struct recorder *recorder, u64 time_ns)
{
	id_list renamed = {};

	symbolizer_adopt_listed_names(recorder->symbolizer, &renamed);
	for (size_t i = 0; i < renamed.count; i++)
		profile_add_usage(
			recorder->profile,
			&(struct profile_usage){ .time_ns = time_ns + recorder->to_epoch_ns,
						 .thread = renamed.items[i] });
	free(renamed.items);
}

void recorder_snapshot(struct recorder *recorder, u64 end_ns, bool last, struct buffer *out)
{
	bool is_full = segment_is_full(recorder);

	rename_threads(recorder, end_ns);
	wall_samples_settle(recorder->wall_samples, last || is_full);
	if (recorder->swept)
		swept_threads_write(recorder->swept, last || is_full);
	for (u32 state = 0; state < THREAD_STATES; state++) {
		if (recorder->threadless_lost_ns[state])
			add_lost(recorder, NULL, end_ns, recorder->threadless_lost_ns[state],
				 recorder->threadless_lost, state);
		recorder->threadless_lost_ns[state] = 0;
	}
	recorder->threadless_lost = 0;
	sample_counters_publish(&recorder->unsent, recorder->profile);
	sample_counters_add(&recorder->sent, &recorder->unsent);
	recorder->unsent = (struct sample_counters){};

	recorder->profile->end_ns = end_ns + recorder->to_epoch_ns;
	if (recorder->access_filter)
		access_filter_move_all(recorder->access_filter, recorder->profile);
	encoder_flush(recorder->encoder, last, out);
	symbolizer_expire(recorder->symbolizer);
	if (is_full)
		renew_segment(recorder);
}

bool recorder_has_incidents(const struct recorder *recorder)
{
	return recorder->profile->incidents.count;
}

struct sample_counters recorder_counters(const struct recorder *recorder)
{
	struct sample_counters counters = recorder->sent;

	sample_counters_add(&counters, &recorder->unsent);
	return counters;
}
