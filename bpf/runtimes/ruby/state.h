/* The scratch memory of a walk of the frames of Ruby. */
#pragma once

#include <linux/types.h>

struct ruby_walk {
	__u64 frame;
};
