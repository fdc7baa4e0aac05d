/* The scratch memory of object_window.h. */
#pragma once

#include <linux/types.h>

#define OBJECT_WINDOW_SIZE 1536
#define LONE_OBJECT_SIZE 256

struct object_window {
	__u64 start, size; /* of the memory that it holds */
	__u64 last;	   /* the address of the object that it shows */
	__u64 at, has;	   /* where that is in `bytes`, and how many of those follow from there */
	__u8 bytes[OBJECT_WINDOW_SIZE + LONE_OBJECT_SIZE];
};
