/* The scratch memory of a walk of the frames of Node.js. */
#pragma once

#include <linux/types.h>

struct v8_walk {
	__u64 frame;
};
