/* Integer types, small macros and scope-bound cleanup, for every file outside bpf/. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define EXIT_USAGE 2

/* Every time and duration is in nanoseconds. */
#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_SEC 1000000000ULL

/* Steps of the golden ratio spread any number of phases evenly between 0 and 1. */
#define PHASE_STEP 0.6180339887

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#ifndef ARRAY_SIZE /* libiberty has it too */
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define PRINTF_LIKE(at, first) __attribute__((format(printf, at, first)))
#define UNUSED __attribute__((unused))

/* Three-way comparison of two numbers, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines function##p, so that CLEANUP(function##p) runs a destructor on a pointer variable. */
#define DEFINE_CLEANUP(type, function)                                                             \
	static inline void function##p(type **object)                                              \
	{                                                                                          \
		if (*object)                                                                       \
			function(*object);                                                         \
	}

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd unless it is negative, and leaves it negative. */
static inline void closep(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

DEFINE_CLEANUP(FILE, fclose)

#define AUTO_FREE CLEANUP(freep)
#define AUTO_CLOSE CLEANUP(closep)

/* Move ownership out of a variable that has a cleanup attribute. */
#define TAKE_PTR(variable)                                                                         \
	({                                                                                         \
		__typeof__(variable) taken_ = (variable);                                          \
		(variable) = NULL;                                                                 \
		taken_;                                                                            \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
