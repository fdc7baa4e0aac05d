/*
 * The profile model: what a recording holds, and all that a table or an export knows.
 *
 * Strings, modules, functions, frames, stacks, threads and sets of attributes are interned: equal
 * values have equal ids, and the id 0 is always the empty value. Strings are raw bytes, not yet
 * safe to print.
 * The numbers in the enums are stored in recordings, so they never change.
 */
#pragma once

#include "lib/base/pool.h"
#include "lib/profile/attributes.h"
#include "lib/profile/function_kinds.h"

/* The most frames in one stack. */
#define PROFILE_MAX_DEPTH 16384

/* What the values of a profile's samples measure. */
enum value_type {
	VALUE_CPU,    /* time on a CPU */
	VALUE_WALL,   /* time in any state: it has waits too */
	VALUE_MEMORY, /* bytes by which resident memory grew; such a profile has no period */
	VALUE_TYPES,
};

/* Recordings and exports declare it by these words, which are pprof's. */
extern const struct value_info {
	const char *name, *unit;
} value_table[VALUE_TYPES];

/* The type with this name and unit, or -ENOENT. */
int value_type_find(const char *name, const char *unit);

/* The type with this name, or -ENOENT. */
int value_type_named(const char *name);

typedef VECTOR(u32) id_list;

enum grouping {
	GROUP_PROCESS,
	GROUP_THREAD,
	GROUP_NAME,
	GROUP_POOL,
	/* These are never a profile's default: */
	GROUP_UNIT,
	GROUP_CPU,
};

static inline bool grouping_is_stored(enum grouping grouping)
{
	return grouping <= GROUP_POOL;
}

enum module_flag {
	MODULE_UNREADABLE = 1 << 0,	/* it could not be opened or is no ELF file */
	MODULE_STRIPPED = 1 << 1,	/* it has no symbols but the exported ones */
	MODULE_NO_UNWIND = 1 << 2,	/* it has no .eh_frame */
	MODULE_INTERPRETER = 1 << 3,	/* it executes the script frames of its stacks */
	MODULE_UNKNOWN_PYTHON = 1 << 4, /* it is an interpreter whose frames cannot be read */
	MODULE_NO_PERF_MAP = 1 << 5,	/* generated code, of a process that does not name it */
	MODULE_PRIVATE = 1 << 6,	/* its names come from a file that not everyone may read */
	MODULE_UNREADABLE_DEBUG_FILE = 1 << 7, /* it is stripped, and has one that is of no use */
	MODULE_OVER_USER_MEMORY = 1 << 8,      /* it is unreadable for want of user-memory */
	MODULE_OVER_MEMORY = 1 << 9,	       /* the same for the daemon's memory ceiling */
	MODULE_JVM = 1 << 10, /* an interpreter that has threads without script frames, too */
	MODULE_UNKNOWN_JVM = 1 << 11, /* a JVM whose frames cannot be read, or its generated code */
	MODULE_UNKNOWN_RUNTIME = 1 << 12, /* it runs scripts whose frames cannot be read */
	MODULE_OWN_THREADS = 1 << 13,	  /* like MODULE_JVM, for other interpreters */
};

/* A binary, or "[kernel]", "[vdso]", "[anonymous]", "[jit]" or a kernel module in brackets. */
struct profile_module {
	u32 path;     /* string */
	u32 name;     /* string: the path's last part */
	u32 build_id; /* string, in hex */
	u32 flags;    /* enum module_flag */
	/* The first executable segment: its ELF address, its place in the file and its length. */
	u64 text_address, text_offset, text_size;
	u32 owner;	     /* of a private module: the uid + 1 of a user who may read it, or 0 */
	u32 go_build_id;     /* string: before Go 1.24, a program has no other */
	u32 unknown_runtime; /* string, with MODULE_UNKNOWN_RUNTIME: its name, such as "PHP" */
	u32 zero;	     /* equal modules must have equal bytes, which padding need not */
};

#define MARKER_TRUNCATED "[truncated]"
#define MARKER_LOST "[lost]"
#define MARKER_UNSAMPLED                                                                           \
	"[unsampled]"		 /* measured time of a thread that was too brief for a stack */
#define MARKER_PRUNED "[pruned]" /* frames that a view left out of a very large profile */
#define MARKER_BLOCKED "[blocked]"
#define MARKER_RUNNABLE "[runnable]"
#define MARKER_UNKNOWN_STATE "[unknown state]"

/* The one kernel function that an ordinary user sees. */
#define WHOLE_KERNEL "[kernel]"

enum function_flag {
	FUNCTION_UNNAMED = 1 << 0, /* there was no symbol: the name is like "module+0x1a40" */
};

struct profile_function {
	u32 name;   /* string, demangled, without a suffix such as "_[k]" */
	u32 module; /* or 0 */
	u32 file;   /* string: the source file, where known */
	u32 line;   /* its first line there */
	u32 kind;   /* enum function_kind */
	u32 flags;  /* enum function_flag */
};

/* A function that takes some folders of its path to be told from others. It is never stored. */
struct namesake {
	u32 name, file;
	u32 folders;
};

/* A place in a function. */
struct profile_frame {
	u32 function;
	u32 line;    /* where known */
	u64 address; /* the ELF address, in a caller within its call instruction; 0 in the kernel */
};

/* A stack is its innermost frame on top of a shorter stack, whose id is always lower. */
struct profile_stack {
	u32 parent;
	u32 frame;
	u32 depth; /* in frames; derived */
};

/*
 * A thread under one name. The entries with the same tid and start are one thread, which was
 * renamed, ran another program, or changed its title or its cgroup. Thread 0 has the samples whose
 * thread is not known. A thread with neither samples nor usage was not recorded, but is some
 * sample's attribute.
 */
struct profile_thread {
	u64 start_ns; /* since boot: only to tell threads with the same tid apart */
	u64 process_start_ns;
	u32 pid, tid;
	u32 name;    /* string */
	u32 process; /* string */
	u32 owner;   /* only within the daemon: the uid + 1 of the ordinary user who may see it */
	u32 cgroup;  /* string: its path, where known */
	u32 title;   /* string: its process's command line, only on request */
	u32 zero;
};

/* The name of a thread with the tid 0 that stands for many of a process that used little. */
#define MINOR_THREADS "[minor threads]"

/* The names of the threads, with the pid and tid 0, that stand for wakers which are none. */
#define WAKER_TIMER "[timer]"
#define WAKER_INTERRUPT "[interrupt]"
#define WAKER_HIDDEN "[other]"	  /* a thread that the recording may not see */
#define WAKER_UNKNOWN "[unknown]" /* the wait ended, but who ended it was not seen */

/*
 * In a wall recording `ns` is measured, and ends at `time_ns`. The counts of a thread and state
 * then add up to its time in whole periods, so a short wait may have a count of 0.
 */
struct profile_sample {
	u64 time_ns; /* since the epoch; 0 if not known */
	union {
		u64 value; /* what it stands for, in the profile's unit */
		u64 ns;	   /* the same, for code that knows it to be a time */
	};
	double count;
	u32 thread;
	u32 stack;
	u32 attributes; /* a set; see sample_get() */
	u32 origin;	/* its place before a view's filters, if an analysis has noted that; never
			   stored */
};

/* Calls that a thread made of a counted function. Thread 0 only says that it was counted. */
struct profile_calls {
	u32 thread;
	u32 function;
	u64 count;
};

/* What the kernel accounted to a thread, since its previous entry or the recording's start. */
struct profile_usage {
	u64 time_ns; /* since the epoch */
	u64 cpu_ns;
	u64 runqueue_ns;
	u64 voluntary_switches, involuntary_switches;
	u32 thread;
	bool gone;   /* it has exited, or is no longer a part of the target */
	u64 span_ns; /* only in the history's files: how long before its time it was used */
};

enum incident_kind {
	INCIDENT_STALL,
	INCIDENT_CPU,
	INCIDENT_STARVED,
	INCIDENT_OOM,
	INCIDENT_KINDS,
};

/* A time in which a service was unlike its past. One that lasts is stored again as it grows. */
struct profile_incident {
	/* Its end and length, with a typical thread, stack and attributes. */
	struct profile_sample example;
	u32 kind;
	u32 cgroup;  /* string */
	u32 threads; /* that were stalled */
	/* The service's time on CPUs, or waiting for them, in thousandths of a CPU: */
	u32 level, usual_level;
	u32 goes_on;
};

/* A named total: "taken", "delivered", and "lost.REASON" and "truncated.REASON" for each reason. */
struct profile_counter {
	u32 name; /* string */
	u32 zero;
	u64 value;
};

#define COUNTER_TAKEN "taken"
#define COUNTER_DELIVERED "delivered"
#define COUNTER_CALLS_MISSED "calls_missed"
/* Followed by "often (also seldom)": functions that have one address, and so one count. */
#define COUNTER_CALLS_SHARED "calls_shared."
#define CALLS_SHARED_WARNING                                                                       \
	"the count of %s is that of all these names together: they are aliases, or the linker "    \
	"folded identical functions, which --icf=none prevents"
#define COUNTER_THROTTLED "throttled"
#define COUNTER_BUSY "busy_ns"
#define COUNTER_STEAL "steal_ns"
#define COUNTER_INTERRUPTS "interrupt_ns"
#define COUNTER_USAGE_LAG "usage_lag_ns"
#define COUNTER_INFERRED_WAITS "inferred_waits"
#define COUNTER_IMPORTED "imported" /* samples that another profiler took */
/* Of a part of the history: */
#define COUNTER_SWEPT "swept_ns" /* how much of it has waits and the kernel's accounting */
#define COUNTER_UNSWEPT "unswept_ns"
#define COUNTER_THINNED "thinned_ns"
#define COUNTER_THINNED_PERIOD "thinned_period_ns" /* the most that one sample stands for */
#define COUNTER_SUMMARIZED "summarized_ns"
#define COUNTER_GAP "gap_ns." /* the name ends in the time at which the gap begins */
/* Of a memory profile, by the kernel's counters of resident pages: */
#define COUNTER_RSS_GROWN "rss_grown_bytes"
#define COUNTER_RSS_FREED "rss_freed_bytes"
#define COUNTER_RSS_EXITED "rss_exited_bytes"
#define COUNTER_RSS_LARGEST_EXIT "rss_largest_exit_bytes"
#define COUNTER_RSS_START "rss_start_bytes"
#define COUNTER_RSS_END "rss_end_bytes"
#define COUNTER_LOST "lost."
#define COUNTER_TRUNCATED "truncated."

struct profile {
	enum value_type value_type;
	u64 start_ns, end_ns;	/* since the epoch; 0 if not known */
	u64 period_ns;		/* between samples; 0 if not known */
	enum grouping grouping; /* the default one */
	bool is_partial;	/* cut short or filtered: its samples need not match its usage */
	u32 host, target;	/* strings: where and what was recorded */

	struct string_pool strings;
	struct pool modules, functions, frames, stacks, threads, attribute_sets, counters;
	struct pool calls;     /* of struct profile_calls, one for each thread and function */
	struct pool namesakes; /* a view fills it in */
	VECTOR(struct profile_sample) samples; /* as they came: only roughly in time order */
	VECTOR(struct profile_usage) usage;    /* every thread has an entry, even if it never ran */
	VECTOR(u64) usage_times; /* the times at which the usage of all threads was up to date */
	VECTOR(struct profile_incident) incidents;

	/*
	 * A file of the history has its waits apart from its CPU samples, and only a reader that
	 * sets this gets them and the usage. The `count` of a wait is the milliseconds before its
	 * time over which it is spread, and its `ns` are whole milliseconds too.
	 */
	bool is_history;
	VECTOR(struct profile_sample) waits;

	/*
	 * Set before adding samples, to add up those that differ only in time. They lose their
	 * time, and memory stops growing with the recording's length. Usage is added up per thread.
	 */
	bool merge_samples;
	u32 kept_details; /* the ATTRIBUTE_BIT() of each detail that merged samples keep */
	struct pool merged_samples, merged_usage;
	VECTOR(u32) merged_sets; /* by set: one plus the set without the other details, or 0 */

	/* For one that is only passed on: equal stacks may have two ids, which spares a look-up. */
	bool repeat_stacks;
	/*
	 * Set likewise for statistics: a wall sample then counts as the one stack that was seen,
	 * and samples of memory stay apart, since their sizes matter.
	 */
	bool count_stacks;

	/*
	 * If set, a decoder calls it after each chunk and before each segment, to keep the profile
	 * small. Only before a segment may it change the ids of stacks.
	 */
	void (*make_room)(void *context, bool before_segment);
	void *make_room_context;

	/* If set, a decoder lets it give each frame another function before the frame is added. */
	void (*name_frame)(struct profile *profile, struct profile_frame *frame);
};

/* An empty profile. */
struct profile *profile_new(void);

/* Frees a profile, or NULL. */
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile, profile_free)

/* Each of these returns the id of a value, adding it if it is new, which may move its kind. */
u32 profile_add_string(struct profile *profile, const char *text);
u32 profile_add_module(struct profile *profile, const struct profile_module *module);
u32 profile_add_function(struct profile *profile, const struct profile_function *function);
u32 profile_add_frame(struct profile *profile, const struct profile_frame *frame);
u32 profile_add_stack(struct profile *profile, u32 parent, u32 frame);
u32 profile_add_thread(struct profile *profile, const struct profile_thread *thread);
u32 profile_add_attributes(struct profile *profile, const struct attribute_set *set);

/* Changes one attribute of a sample. For several, profile_add_attributes() is cheaper. */
void sample_set(struct profile *profile, struct profile_sample *sample, enum attribute attribute,
		u32 value);

/* A set without the details that `kept_details` lacks. */
u32 profile_drop_details(struct profile *profile, u32 set);

/* The frame for one of the MARKER_ names. */
u32 profile_add_marker(struct profile *profile, const char *name);

/* The thread for one of the WAKER_ names. */
u32 profile_add_waker(struct profile *profile, const char *name);

/* The MINOR_THREADS that stand for a thread. For a main thread, they have no pid. */
u32 profile_add_minor_threads(struct profile *profile, const struct profile_thread *thread);

/* Whether any thread has a title. */
bool profile_has_titles(const struct profile *profile);

/* Whether a stack is that of lost samples. */
bool profile_stack_is_lost(const struct profile *profile, u32 stack);

/* Appends a sample, or merges it under `merge_samples`. */
void profile_add_sample(struct profile *profile, const struct profile_sample *sample);

/* Appends a usage entry, or merges it under `merge_samples`. */
void profile_add_usage(struct profile *profile, const struct profile_usage *usage);

/* Adds one entry's figures to another, which takes on the later one's time and `gone`. */
void profile_usage_add(struct profile_usage *sum, const struct profile_usage *usage);

/* Reduces an entry to a share of its CPU time, and to a share of its other figures. */
void profile_usage_scale(struct profile_usage *usage, double cpu_share, double share);

/* Appends one of `usage_times`, unless it is no later than the last or `merge_samples` is set. */
void profile_add_usage_time(struct profile *profile, u64 time_ns);

/* Adds to the calls of a function by a thread. */
void profile_add_calls(struct profile *profile, u32 thread, u32 function, u64 count);

/* Adds to the counter of this name. */
void profile_count(struct profile *profile, const char *name, u64 amount);

/* The sum of the counters whose names begin with `prefix`. */
u64 profile_counter_sum(const struct profile *profile, const char *prefix);

/* About how many bytes of memory the profile takes. */
size_t profile_memory(const struct profile *profile);

/* Each of these returns the value with an id. Strings never move. */
static inline const char *profile_string(const struct profile *profile, u32 id)
{
	return profile->strings.strings.items[id];
}

static inline const struct profile_module *profile_module(const struct profile *profile, u32 id)
{
	return pool_at(&profile->modules, id);
}

static inline const struct profile_function *profile_function(const struct profile *profile, u32 id)
{
	return pool_at(&profile->functions, id);
}

static inline const struct profile_frame *profile_frame(const struct profile *profile, u32 id)
{
	return pool_at(&profile->frames, id);
}

static inline const struct profile_stack *profile_stack(const struct profile *profile, u32 id)
{
	return pool_at(&profile->stacks, id);
}

/* The function of a stack's innermost frame. */
static inline u32 stack_function(const struct profile *profile, u32 stack)
{
	return profile_frame(profile, profile_stack(profile, stack)->frame)->function;
}

static inline const struct profile_thread *profile_thread(const struct profile *profile, u32 id)
{
	return pool_at(&profile->threads, id);
}

static inline const struct profile_counter *profile_counter(const struct profile *profile, u32 id)
{
	return pool_at(&profile->counters, id);
}

static inline const struct attribute_set *profile_attributes(const struct profile *profile, u32 id)
{
	return (const struct attribute_set *)profile->attribute_sets.items + id;
}

/* A sample's value of an attribute, or 0. */
static inline u32 sample_get(const struct profile *profile, const struct profile_sample *sample,
			     enum attribute attribute)
{
	return profile_attributes(profile, sample->attributes)->values[attribute];
}

static inline enum thread_state sample_state(const struct profile *profile,
					     const struct profile_sample *sample)
{
	return sample_get(profile, sample, ATTR_STATE);
}

/* Whether the reason alone shows that a blocked thread is in the middle of work. */
static inline bool wait_is_never_for_work(const struct profile *profile,
					  const struct profile_sample *wait)
{
	enum wait_reason reason = sample_get(profile, wait, ATTR_REASON);

	return reason == WAIT_LOCK || reason == WAIT_GIL || reason == WAIT_DISK ||
	       reason == WAIT_STOPPED || reason == WAIT_SAFEPOINT ||
	       sample_get(profile, wait, ATTR_DIRECTION) == DIRECTION_SEND;
}

/* Of one of the `waits`. */
static inline u64 wait_span_ns(const struct profile_sample *wait)
{
	return MIN((u64)wait->count * NS_PER_MS, wait->time_ns);
}

static inline bool profile_is_wall(const struct profile *profile)
{
	return profile->value_type == VALUE_WALL;
}

/* Whether the values of its samples are bytes, and not nanoseconds. */
static inline bool profile_is_memory(const struct profile *profile)
{
	return profile->value_type == VALUE_MEMORY;
}
