/*
 * What a sample may have besides its time, thread, stack and value. The encoding, JSON, merging,
 * the access filter, filters and groups all work from the table in attributes.c, so a new attribute
 * is a name here, a row there, and the code that sets it (docs/format.md#attributes).
 */
#pragma once

#include "lib/base/base.h"

enum attribute {
	ATTR_STATE,
	ATTR_REASON,
	ATTR_WAKER, /* the thread that ended a blocked wait; 0 if it had not ended */
	ATTR_CPU,   /* on which a running thread was sampled */
	/* The user stack from which the waker ended the wait. */
	ATTR_WAKER_STACK,
	ATTR_LOCK,   /* that a thread waited for: a symbol, an address, a file's name */
	ATTR_HOLDER, /* of that lock; for a runnable thread, who had the CPU */
	ATTR_DIRECTION,
	/* If a sample stands for other waits too: the microseconds of the one that was seen. */
	ATTR_LENGTH,
	ATTR_STUCK,  /* the history has found the wait to be in the middle of work */
	ATTR_MEMORY, /* the kind of memory that has grown */
	ATTRIBUTES,
};

#define ATTRIBUTE_BIT(attribute) (1U << (attribute))
#define ALL_ATTRIBUTES (ATTRIBUTE_BIT(ATTRIBUTES) - 1)

/* The first release had these, and recordings and JSON keep them in the places that it reads. */
#define FIXED_ATTRIBUTES                                                                           \
	(ATTRIBUTE_BIT(ATTR_STATE) | ATTRIBUTE_BIT(ATTR_REASON) | ATTRIBUTE_BIT(ATTR_WAKER))

/* What a value means. 0 is always "none", or an enum's default. */
enum attribute_type {
	ATTRIBUTE_NUMBER, /* the number plus one */
	ATTRIBUTE_ENUM,
	/* Ids of the profile: */
	ATTRIBUTE_STRING,
	ATTRIBUTE_THREAD,
	ATTRIBUTE_STACK,
};

/* What an ordinary user sees of an attribute, in the samples of their own threads. */
enum attribute_access {
	/* Another's thread becomes WAKER_HIDDEN, and a stack is filtered like any other. */
	ACCESS_ALWAYS,
	ACCESS_IF_OWN_THREAD, /* only if the attribute `of_thread` is a thread of theirs */
};

struct attribute_info {
	u32 column; /* its id in recordings, which never changes */
	const char *name;
	enum attribute_type type;
	enum attribute_access access;
	enum attribute of_thread;
	/* Samples that differ only in details are merged, unless a view asks for those. */
	bool is_detail;
	/* Of an enum: the values' names, and the value that stands for those of later versions. */
	const char *const *names;
	u32 name_count, fallback;
};

extern const struct attribute_info attribute_table[ATTRIBUTES];

/* A value for each attribute. Profiles intern these sets. */
struct attribute_set {
	u32 values[ATTRIBUTES];
};

/* The stack of a wait ends in the marker of its state, unless it is lost. */
enum thread_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	STATE_UNKNOWN,
	THREAD_STATES,
};

/* What a thread waits for. These numbers are stored, so a new one goes last. */
enum wait_reason {
	WAIT_OTHER,
	WAIT_LOCK,
	WAIT_SLEEP,
	WAIT_POLL,
	WAIT_DISK,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_CHILD,
	WAIT_STOPPED,
	WAIT_GIL,	/* by its user stack: Python's global interpreter lock */
	WAIT_CONDITION, /* a condition variable, semaphore, barrier, park or join */
	WAIT_EVENT,	/* an eventfd, inotify or the like */
	WAIT_DEVICE,	/* a terminal or another character device */
	WAIT_UNKNOWN,	/* the wait was lost, or not sampled */
	WAIT_THROTTLED, /* of a runnable thread: by its cgroup's CPU limit */
	WAIT_SAFEPOINT, /* the JVM has stopped its threads, mostly to collect garbage */
	WAIT_REASONS,
};

/* What a wait on a socket or a pipe is for. */
enum wait_direction {
	DIRECTION_NONE,
	DIRECTION_ACCEPT,
	DIRECTION_REQUEST, /* input, on a socket that was accepted */
	DIRECTION_REPLY,   /* input, on a socket that has connected */
	DIRECTION_SEND,
	DIRECTIONS,
};

enum memory_kind {
	MEMORY_KIND_NONE,
	MEMORY_KIND_ANONYMOUS,
	MEMORY_KIND_FILE,
	MEMORY_KIND_SHARED, /* tmpfs, System V, memfd and shared anonymous memory */
	MEMORY_KIND_HUGETLB,
	MEMORY_KINDS,
};

/* The values' names, each list up to a NULL. */
extern const char *const state_names[THREAD_STATES + 1], *const reason_names[WAIT_REASONS + 1];

/* The attribute with this name, or this column; -ENOENT if there is none. */
int attribute_by_name(const char *name);
int attribute_by_column(u64 column);

/* The value of an enum that has this name, or -EINVAL. */
int attribute_parse_enum(enum attribute attribute, const char *name);

/* The ATTRIBUTE_BIT() of each attribute of a type. */
u32 attributes_of_type(enum attribute_type type);
