/* What a runtime has at hand to name the words of a stack. */
#pragma once

#include "daemon/runtimes/blobs.h"
#include "lib/profile/profile.h"

struct naming {
	struct profile *profile;
	const struct blobs *blobs;
	const struct jvms *jvms;
	const struct runtime_part *process;
};
