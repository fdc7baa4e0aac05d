/* Tells waiting for work from waiting in the middle of work (docs/why.md#waiting-for-work). */
#pragma once

#include "lib/profile/name_hints.h"
#include "cli/view/idle/timelines.h"

enum judgement {
	JUDGED_WORKING,	 /* it ran, or lost time in the middle of work */
	JUDGED_IDLE,	 /* it waited for work, or for its next turn */
	JUDGED_DOUBTFUL, /* a thread ended it, and the stack does not show what it was for */
	JUDGED_UNKNOWN,	 /* the wait has no stack or no state */
};

/* What the names near the end of a call path say. */
struct site {
	u32 named; /* the part of the path that ends in the function with the hint */
	enum name_hint hint;
	enum function_kind script; /* of its innermost script function, if any */
	bool is_in_node;	   /* it has a frame of Node.js or of its libuv */
	bool is_known;
	bool is_opaque; /* it has no hint, and the frames that might have one are cut or nameless */
};

struct judgements {
	u8 *of_samples;	    /* enum judgement */
	struct site *sites; /* by path; known for those of blocked samples */
};

struct judgements judge_waits(const struct timelines *timelines);

void judgements_release(struct judgements *judgements);

/* Applies --active, to a view before its other filters. */
void drop_idle_waits(struct view *view);

/* Whether a profile has waits with their times and reasons. */
bool has_timed_waits(const struct profile *profile);

/* Fails with -ENODATA, after logging, unless the view has waits with their times and reasons. */
int require_timed_waits(const struct view *view, const char *needed_by);
