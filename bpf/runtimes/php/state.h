/* The scratch memory of a walk of the frames of PHP. */
#pragma once

#include <linux/types.h>

struct php_walk {
	__u64 frame;
};
