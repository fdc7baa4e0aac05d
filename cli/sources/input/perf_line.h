/* The lines that "perf script" prints. Nothing here changes a line or keeps any state. */
#pragma once

#include "lib/base/base.h"

#define PERF_NO_TIME UINT64_MAX

/* A part of a line. */
struct words {
	const char *text;
	size_t length;
};

/* The line that begins a sample: COMM [PID/]TID [CPU] TIME: PERIOD EVENT: and more. */
struct perf_heading {
	struct words comm, event; /* either may be empty */
	u32 pid, tid;
	bool has_pid, has_time;
	u32 cpu;	  /* plus one */
	u64 time_ns;	  /* or PERF_NO_TIME */
	u64 period;	  /* or 0 */
	const char *rest; /* a frame, a tracepoint's fields, or a record that is no sample */
};

/* ADDRESS SYMBOL+0xOFFSET (FILE) */
struct perf_frame {
	u64 address;
	struct words symbol, file; /* empty where perf does not know, or was told not to print it */
	bool is_inlined;
	bool has_file; /* if only "[unknown]" */
	bool is_plain; /* it has neither offset nor file, so any text might pass for it */
};

/* Each is false if the line has another form. Only "perf record --per-thread" leaves out times. */
bool perf_parse_heading(const char *line, bool needs_time, struct perf_heading *heading);
bool perf_parse_frame(const char *line, struct perf_frame *frame);

/* The field "srcline", below its frame. False if perf does not know the line. */
bool perf_parse_source(const char *line, struct words *file, u32 *number);

/* Whether a line has only fields that tell nothing of the stack, such as "insn" or "srccode". */
bool perf_is_trailer(const char *line);

/* Whether a frame in a heading stands in its columns, as a tracepoint's first field does not. */
bool perf_is_aligned_frame(const char *frame);

/* Skips what may stand before the frame in a heading: the address of data, a tracepoint's fields.
 */
const char *perf_find_own_frame(const char *rest);

/* Takes a time such as 629.432907 from the start of a text. */
bool perf_take_seconds(const char **text, u64 *time_ns);

bool words_are(struct words words, const char *text);
