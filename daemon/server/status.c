#include "daemon/server/status.h"

#include <string.h>

#include "lib/base/io.h"

#define MAX_LISTED_MODULES 1000

static void set_number(json_t *object, const char *key, u64 value)
{
	json_object_set_new(object, key, json_integer((json_int_t)value));
}

static json_t *describe_samples(u64 taken, const struct sample_counters *counters)
{
	json_t *samples = json_object(), *lost = json_object(), *truncated = json_object();

	set_number(samples, "taken", taken);
	set_number(samples, "delivered", sample_counters_delivered(counters));
	set_number(samples, "lost", sample_counters_lost(counters));
	set_number(samples, "under_way",
		   taken - sample_counters_delivered(counters) - sample_counters_lost(counters));
	for (int loss = 0; loss < LOSSES; loss++)
		set_number(lost, loss_name(loss), counters->lost[loss]);
	for (int end = 0; end < WALK_ENDS; end++)
		if (walk_end_name(end))
			set_number(truncated, walk_end_name(end), counters->by_end[end]);
	json_object_set_new(samples, "lost_by_reason", lost);
	json_object_set_new(samples, "truncated_by_reason", truncated);
	return samples;
}

static json_t *describe_recordings(const struct recordings *recordings, u32 viewer)
{
	json_t *list = json_array();

	for (u32 slot = 0; slot < MAX_SESSIONS; slot++) {
		if (!recordings_at(recordings, slot))
			continue;

		struct recording_summary summary =
			recording_summary(recordings_at(recordings, slot));

		if (viewer && summary.viewer != viewer)
			continue;
		json_array_append_new(list, json_pack("{s:o, s:I, s:o}", "target",
						      message_text(summary.description), "rate",
						      (json_int_t)summary.rate, "samples",
						      describe_samples(summary.samples.taken,
								       &summary.samples.counters)));
	}
	return list;
}

static json_t *describe_all_samples(const struct sessions *sessions)
{
	struct sample_counters counters = sessions->past;
	u64 taken = sample_counters_delivered(&counters) + sample_counters_lost(&counters);

	for (u32 slot = 0; slot < MAX_SESSIONS; slot++) {
		if (!sessions->slots[slot])
			continue;

		struct session_totals totals = session_totals(sessions->slots[slot]);

		sample_counters_add(&counters, &totals.counters);
		taken += totals.taken;
	}
	return describe_samples(taken, &counters);
}

static void list_if_lacking(const struct module *module, void *list)
{
	u32 flags = module->binary->flags & ~MODULE_PRIVATE;

	if (!flags || module->id == FILE_ID_VDSO || json_array_size(list) == MAX_LISTED_MODULES)
		return;
	json_array_append_new(list, json_pack("{s:o, s:s, s:b, s:b, s:b, s:b, s:b}", "path",
					      message_text(module->path), "build_id",
					      module->binary->build_id, "readable",
					      !(flags & MODULE_UNREADABLE), "symbols",
					      !(flags & MODULE_STRIPPED), "unwind_data",
					      !(flags & MODULE_NO_UNWIND), "over_user_memory",
					      !!(flags & MODULE_OVER_USER_MEMORY), "over_memory",
					      !!(flags & MODULE_OVER_MEMORY)));
}

static json_t *describe_modules(const struct modules *modules, u32 viewer)
{
	struct modules_statistics statistics = modules_statistics(modules);
	json_t *object = json_object(), *lacking = json_array();

	set_number(object, "known", statistics.known);
	set_number(object, "loaded", statistics.loaded);
	set_number(object, "open", statistics.open);
	set_number(object, "evicted", statistics.evictions);
	set_number(object, "table_bytes", statistics.table_bytes);
	set_number(object, "arena_bytes", statistics.arena_bytes);
	set_number(object, "symbol_bytes", statistics.symbol_bytes);
	if (!viewer)
		modules_visit(modules, list_if_lacking, lacking);
	json_object_set_new(object, "lacking", lacking);
	return object;
}

static json_t *describe_history(struct history *history)
{
	if (!history)
		return json_null();

	const struct config *config = history->setup->config;
	struct store_status store = history_store_status(history);
	json_t *object = json_pack("{s:s?}", "paused", store.error ? strerror(store.error) : NULL);

	set_number(object, "rate", config->history_rate);
	set_number(object, "from_ns", store.from_ns);
	set_number(object, "until_ns",
		   store.from_ns && history->session ? clock_ns(CLOCK_REALTIME) : store.until_ns);
	set_number(object, "bytes", store.bytes);
	set_number(object, "thinned_until_ns", store.thinned_until_ns);
	set_number(object, "thinned_period_ns", store.thinned_period_ns);
	set_number(object, "thinned_bytes", store.thinned_bytes);
	set_number(object, "sweep_interval_ns",
		   history->sweeper ? sweeper_interval_ns(history->sweeper) : 0);
	set_number(object, "max_bytes", config->history_size);
	set_number(object, "max_age_ns", config->history_age_ns);
	set_number(object, "segments", store.segments);
	set_number(object, "evicted_segments", store.evicted_segments);
	set_number(object, "removed_segments", store.removed_segments);
	set_number(object, "unwritten_samples", store.unwritten_samples + history->skipped_samples);
	return object;
}

json_t *status_describe(const struct service *service, u32 viewer)
{
	const struct worker_setup *setup = service->setup;
	json_t *status = json_pack("{s:s, s:s, s:i, s:i, s:s}", "reply", "status", "version",
				   THPROF_VERSION, "pid", setup->monitor, "worker_pid", getpid(),
				   "unwind", setup->config->always_copy ? "copy" : "kernel");

	set_number(status, "uptime_ns", now_ns() - service->started_ns);
	set_number(status, "worker_restarts", setup->restarts);
	json_object_set_new(status, "history", describe_history(service->history));
	json_object_set_new(status, "recordings", describe_recordings(service->recordings, viewer));
	json_object_set_new(status, "samples", describe_all_samples(service->sessions));
	json_object_set_new(status, "modules", describe_modules(service->modules, viewer));
	return status;
}
