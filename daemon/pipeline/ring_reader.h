/* Reads the ring buffer, and passes each event to whoever it is for. */
#pragma once

#include "daemon/modules/modules.h"
#include "daemon/pipeline/sample_sink.h"
#include "daemon/pipeline/symbols/titles.h"

struct ring_reader;

/* Starts reading; NULL, with the cause logged, if it cannot. */
struct ring_reader *ring_reader_new(sd_event *loop, const struct ring_handles *bpf,
				    struct modules *modules, struct titles *titles,
				    const struct sample_sink *sink);

/* Frees a ring reader, or NULL. */
void ring_reader_free(struct ring_reader *ring_reader);

/* Handles the events in the ring now, up to a limit; returns whether that was all of them. */
bool ring_reader_drain(struct ring_reader *ring_reader);
