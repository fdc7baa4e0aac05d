#include "cli/top/caption.h"

#include <math.h>
#include <time.h>

struct number caption_load(double load)
{
	struct number number = { "-" };

	if (isfinite(load))
		snprintf(number.text, sizeof(number.text), "%.*f", load < 9.9995, 100 * load);
	return number;
}

struct number caption_length(u64 ns)
{
	u64 seconds = (ns + NS_PER_SEC / 2) / NS_PER_SEC;
	struct number number;

	if (seconds < 100)
		snprintf(number.text, sizeof(number.text), "%.1f s", (double)ns / NS_PER_SEC);
	else if (seconds < 3600)
		snprintf(number.text, sizeof(number.text), "%llum%02llus", seconds / 60,
			 seconds % 60);
	else
		snprintf(number.text, sizeof(number.text), "%lluh%02llum", seconds / 3600,
			 seconds / 60 % 60);
	return number;
}

struct when_text caption_time(u64 time_ns, bool with_date)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SEC);
	struct when_text when = {};
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(when.text, sizeof(when.text), with_date ? "%F %T" : "%T", &local);
	return when;
}

char *caption_totals(const struct table_model *model)
{
	const struct row *total = &model->total;
	AUTO_FREE char *runqueue =
		xasprintf(", run queue %s%%", caption_load(total->runqueue).text);
	AUTO_FREE char *grown =
		isnan(total->grown) ? NULL
				    : xasprintf("grown by %s in ", number_bytes(total->grown).text);
	AUTO_FREE char *lost = xasprintf(", %.0f lost", model->quality.lost);

	if (!view_duration(model->view))
		return xstrdup("");
	return xasprintf("%s: %u of %u thread%s ran, CPU %s%%%s; %s%.0f samples%s",
			 caption_length(view_duration(model->view)).text, model->active_threads,
			 total->threads, total->threads == 1 ? "" : "s",
			 caption_load(total->cpu).text, isnan(total->runqueue) ? "" : runqueue,
			 grown ?: "", model->quality.delivered + model->quality.lost,
			 model->quality.lost ? lost : "");
}
