#pragma once
/* Where the pipeline delivers its samples. The sessions implement it. */

#include "daemon/pipeline/raw_sample.h"
#include "daemon/pipeline/sample_counters.h"

struct sample_sink {
	void *context;
	/* Whether a session still runs. The next three are called only for the samples of one that
	 * does. */
	bool (*has_session)(void *context, u32 id);
	/* Takes a sample whose modules are ready. */
	void (*add)(void *context, const struct raw_sample *sample);
	/* Takes a sample if its stacks have been symbolized before; returns whether it did. */
	bool (*add_known)(void *context, const struct raw_sample *sample);
	void (*lose)(void *context, const struct sample_event *event, enum loss loss);
	/* Takes an event that the pipeline has no use for, such as a thread's exit. */
	void (*handle_event)(void *context, const void *event);
};
