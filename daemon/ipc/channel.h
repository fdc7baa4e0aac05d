/* What the worker may ask of the monitor. Each of its threads that asks has a channel of its own.
 */
#pragma once

#include <limits.h>

#include "bpf/shared/events.h"
#include "daemon/ipc/segment.h"
#include "lib/base/log.h"

/* The threads that open binaries, and likewise those that read them. Few are at work at once. */
#define LOADER_THREADS 12

enum channel_use {
	CHANNEL_CLOCKS,
	CHANNEL_CALLS,
	CHANNEL_WALL,
	CHANNEL_MEMORY,
	CHANNEL_SWEEP,
	CHANNEL_PERF_MAPS,
	CHANNEL_JVMS,
	CHANNEL_HISTORY,
	CHANNEL_OPENERS,
	CHANNEL_READERS = CHANNEL_OPENERS + LOADER_THREADS,
	CHANNEL_COUNT = CHANNEL_READERS + LOADER_THREADS,
};

enum request_type {
	REQUEST_CLOCK,	     /* a CPU's clock event, with the sampling program attached */
	REQUEST_FILE,	     /* a mapped file */
	REQUEST_DEBUG_FILE,  /* a file that may hold a binary's symbols */
	REQUEST_ARENA,	     /* memory for unwind tables; with no cells, its release */
	REQUEST_SEGMENT,     /* a file of the history */
	REQUEST_HOOK,	     /* a program of a set, on its tracepoint */
	REQUEST_SELF_IPI,    /* a CPU's event for the programs of wall time */
	REQUEST_FAULT_EVENT, /* a CPU's event for page faults; -ENOENT if none is needed */
	REQUEST_PERF_MAP,    /* the names of a process's generated code */
	REQUEST_MAPS,	     /* a thread's list of mappings */
	REQUEST_PROGRAM,     /* a file whose functions may be counted */
	REQUEST_PROBE,	     /* a probe in the file that comes with the request */
	REQUEST_PROBES,	     /* several of those in one link, where the kernel can */
	REQUEST_PROGRAMS,    /* loads an enum program_set, and gives the link of its iterator */
	REQUEST_JVM_READER,  /* the link of the iterator that answers questions about one process */
	REQUEST_NOTHING,     /* its failure shows that the monitor is done with the one before */
};

struct clock_request {
	u64 rate, period_ns; /* of the recording, and of this one of its events */
	u32 cpu, session;
	u32 scope; /* enum clock_scope */
};

struct debug_file_request {
	u32 tid, parent_pid; /* under whose root to look; both 0 for the daemon's own */
	u32 owner;	     /* a user whose own files may be opened, or -1 */
	char path[PATH_MAX];
};

/* Of all arenas together. */
#define MAX_ARENA_CELLS (512 * MIB / sizeof(union unwind_cell))

struct arena_request {
	u32 number, cells;
};

struct program_request {
	u32 tid;
	u64 start, end; /* its mapping there; or 0, for the path under that thread's root */
	char path[PATH_MAX];
};

struct probe_request {
	u32 tid;
	u64 offset, cookie;
};

/* The maps that may name a process's code, the best first. */
enum perf_map_source {
	PERF_MAP_OWN,
	PERF_MAP_PARENTS, /* and after it those of the other ancestors */
	PERF_MAP_HELD = PERF_MAP_PARENTS + MAX_ANCESTORS, /* another's that the process has open */
	PERF_MAP_SOURCES,
};

struct perf_map_request {
	u64 start_ns;
	u32 pid;
	u32 source; /* enum perf_map_source */
};

/* Of one recording: functions times processes. Before Linux 6.10 each takes 0.1 s to remove. */
#define MAX_PROBES 256

struct probes_request {
	u32 pid, count;
	u64 first_cookie;
	u64 offsets[MAX_PROBES];
};

enum program_set {
	PROGRAMS_WALL,
	PROGRAMS_SWEEP,
	PROGRAMS_TITLES,
	PROGRAMS_MEMORY,
	PROGRAMS_CALLS, /* it has no iterator, and the first probe loads it */
	PROGRAM_SETS,
};

struct hook_request {
	u32 set; /* enum program_set */
	u32 number;
};

struct fault_request {
	u32 cpu;
	u32 is_major;
};

enum segment_action {
	SEGMENT_READ,
	SEGMENT_CREATE,
	SEGMENT_REMOVE, /* its success is -ENOENT */
	/* A thinned file is written under a name of its own, and renamed when it is whole. */
	SEGMENT_CREATE_DRAFT,
	SEGMENT_RENAME_DRAFT, /* and then as SEGMENT_READ */
	SEGMENT_REMOVE_DRAFT,
	SEGMENT_LIST,	     /* a file with a struct segment for each, in order */
	SEGMENT_CHECK_MOUNT, /* -EXDEV if systemd's mount of the directory is gone */
};

struct segment_request {
	u32 action;
	struct segment_id id;
};

struct monitor_request {
	u32 type;
	union {
		struct clock_request clock;
		struct file_event file;
		struct debug_file_request debug_file;
		struct arena_request arena;
		struct segment_request segment;
		struct program_request program;
		struct probe_request probe;
		struct probes_request probes;
		struct perf_map_request perf_map;
		struct hook_request hook;
		struct fault_request fault;
		u32 number;
	};
};

/* Tells whether a file was written to after it was opened. */
struct file_version {
	u64 size, mtime_ns;
};

struct file_facts {
	u32 owner;
	bool is_private; /* not everyone may read the file */
	bool is_fuse;	 /* so whoever serves it can make up its owner */
	struct file_version version;
};

/* With a result of 0, a descriptor may come along. */
struct monitor_reply {
	int result;
	struct file_facts file;
	u64 image;	    /* for a perf map, even if there is none: an exec changes it */
	struct error error; /* for a clock, and for a probe or a program if it is not empty */
};

/* Sends a message, with a descriptor unless `fd` is negative; 0 or a negative errno. */
int channel_send(int channel, const void *message, size_t size, int fd);

/*
 * Receives a message, zero-filled to `size`, and in *fd, unless that is NULL, its descriptor or -1.
 * Returns 0, -EPIPE once the other side is gone, or another negative errno.
 */
int channel_receive(int channel, void *message, size_t size, int *fd, int flags);

/* Less than a client waits, so that it gets to hear the cause. */
#define CHANNEL_TIMEOUT_SECONDS 10

/*
 * For one channel of a thread: a request fails with -ETIMEDOUT after that long, and so do later
 * ones, at once, until its reply has come. Returns 0 or a negative errno.
 */
int channel_limit_waits(int channel);

/* Throws that reply away, with its descriptor; 0, -EAGAIN or another negative errno. */
int channel_drop_late_reply(int channel);

/* Sends a request and waits for the reply; returns its result. */
int channel_ask(int channel, const struct monitor_request *request, struct monitor_reply *reply,
		int *fd);

/* The same for a request about an open file, which goes along with it. */
int channel_ask_about(int channel, const struct monitor_request *request, int file,
		      struct monitor_reply *reply, int *fd);

/*
 * The same for a file whose file system may hang. This also waits until the monitor has closed its
 * own descriptor, so that the next request cannot be held up by that.
 */
int channel_ask_for_foreign(int channel, const struct monitor_request *request,
			    struct monitor_reply *reply, int *fd);

/* The version of an open file; 0 or a negative errno. */
int file_version_of(int fd, struct file_version *version);

/* Has a set loaded, which may take seconds. The link of its iterator, or a negative errno and why.
 */
int channel_load_programs(int channel, enum program_set set, struct error *error);
