/* A profile that is loaded, filtered and grouped: what every table and export is made from. */
#pragma once

#include "cli/print/number.h"
#include "cli/view/options.h"
#include "lib/profile/self_check.h"

#define VIEW_DEFAULT_INPUT "thprof.data"

/* A call tree with more nodes than the first is pruned to the second. */
#define VIEW_MAX_NODES 30000000U
#define VIEW_KEPT_NODES 1000000U

struct weight {
	double count;
	double ns; /* the value: bytes in a memory profile, so print it with number_value() */
};

static inline void weight_add(struct weight *sum, struct weight weight)
{
	sum->count += weight.count;
	sum->ns += weight.ns;
}

static inline bool weight_is_zero(struct weight weight)
{
	return weight.count == 0 && weight.ns == 0;
}

static inline struct weight sample_weight(const struct profile_sample *sample)
{
	return (struct weight){ .count = sample->count, .ns = (double)sample->ns };
}

/* What a sample is ranked by where there is no view yet: its time, or else its count. */
static inline double sample_size(const struct profile_sample *sample)
{
	return sample->ns ? (double)sample->ns : sample->count;
}

/* Reverses the order of the ids from `first` on. */
static inline void ids_reverse(id_list *ids, size_t first)
{
	for (size_t end = ids->count; first + 1 < end; first++, end--) {
		u32 swapped = ids->items[first];

		ids->items[first] = ids->items[end - 1];
		ids->items[end - 1] = swapped;
	}
}

/* What the view knows of a profile_thread. */
struct view_thread {
	bool selected;
	bool is_outside; /* it did not live between --from and --to */
	u32 group;
	u32 latest; /* the entry with the same thread's last name: one id for a real thread */
	/* How many earlier threads had its tid, and how many earlier processes its pid. */
	u32 tid_reuse, pid_reuse;
	u32 main_title; /* string: that under which its process spent the most time; or 0 */
	/* Of the samples under this name, if it is selected, before the filters by stack: */
	double running_ns;
	double life_share; /* among all of the real thread's */
};

/* The samples of one group with one stack. */
struct view_cell {
	u32 stack;
	struct weight weight;
	double probe_ns; /* the part of it that went to counting calls */
};

/* A function whose calls were counted. */
struct view_counted {
	u32 function;
	u32 stack; /* of only that function */
};

/* The calls that one of a group's threads made of such a function. */
struct view_calls {
	u32 group, function;
	double count;
};

/* The samples of a thread that had a function in their stacks before those were shortened. */
struct view_cut {
	u32 thread, function;
	struct weight weight;
};

struct view_group {
	/* Strings of the profile. They are 0 where the grouping, or the input, has no such part. */
	u32 process_label, thread_label;
	u32 thread; /* one of its profile_threads; grouped by thread, the one that names it */
	struct weight total;
	double running_ns;
	struct view_cell *cells;
	size_t cell_count;
	const struct view_calls *calls;
	size_t call_count;
	const struct view_cut *cuts;
	size_t cut_count;
};

struct view {
	/* With the selected samples and usage only. */
	struct profile *profile;
	const struct view_options *options;
	/* What --from and --to come to. An edge that cuts nothing off is 0 or UINT64_MAX. */
	struct time_range range;
	u64 source_start_ns; /* what they count from; the profile starts with the range */
	bool lost_usage;     /* the kernel's accounting is too coarse for that range */
	enum grouping grouping;
	bool timed;	    /* it has times or bytes, and not only counts */
	bool has_own_times; /* and not those of --period */
	u32 no_frames;	    /* the stack of MARKER_NO_FRAMES */
	struct weight total;
	struct view_thread *threads;
	struct pool title_labels; /* see titles.h */
	/* If it is grouped by an attribute: the group of each set. Threads are then in none. */
	u32 *groups_by_set;
	/* The heaviest first. Those without samples have no cells, unless empty ones are kept. */
	VECTOR(struct view_group) groups;
	struct view_cell *cells;
	struct pool counted; /* of struct view_counted */
	VECTOR(struct view_calls) calls;
	bool *in_probe;	 /* by sample, or NULL */
	bool is_thinned; /* a sample's stack was seen once, whatever its count */
	bool is_pruned;	 /* the totals of functions may be too low */
	char *reduction; /* what was lost to make a large profile fit, in words; or NULL */
	struct view_cut *cuts;
	size_t cut_count;
	double divisor; /* what --normalize comes to, or 0 */
	/* Of the whole recording, before any filter. */
	struct self_check check;
	char *mismatch; /* in words, or NULL */
	char *freeing;	/* that much of the growth of memory is gone again, or NULL */
};

/* Reads the input that `options` name, which must outlive the view. Logs why if it gives NULL. */
struct view *view_open(const struct view_options *options);

/* The same for a profile in memory, which it takes over. */
struct view *view_new(struct profile *profile, const struct view_options *options);

/* Frees a view, or NULL, with its profile. */
void view_free(struct view *view);
DEFINE_CLEANUP(struct view, view_free)

/* Adds a clause, which it frees, to a notice. Either may be NULL. */
void notice_append(char **notice, char *clause);

/* What to tell a user who has asked for waits that the input lacks. */
const char *view_lack_of_waits(const struct view *view);

static inline u32 sample_group(const struct view *view, const struct profile_sample *sample)
{
	return view->groups_by_set ? view->groups_by_set[sample->attributes]
				   : view->threads[sample->thread].group;
}

/* Groups the samples anew. */
void view_regroup(struct view *view, enum grouping grouping);

/* What shares and ranks go by: time, or the count if there is none. */
static inline double view_cost(const struct view *view, struct weight weight)
{
	return view->timed ? weight.ns : weight.count;
}

/* The part that one weight is of another, from 0 to 1. */
static inline double view_share(const struct view *view, struct weight part, struct weight whole)
{
	return view_cost(view, whole) > 0 ? view_cost(view, part) / view_cost(view, whole) : 0;
}

/* A figure as it is written: divided as --normalize asks. */
static inline double view_figure(const struct view *view, double value)
{
	return view->divisor ? value / view->divisor : value;
}

/* Whether --unit comes to the samples' values, and not to their counts. */
static inline bool view_counts_in_values(const struct view *view)
{
	enum unit unit = view->options->unit;

	return unit == UNIT_DEFAULT ? profile_is_memory(view->profile) : unit != UNIT_SAMPLES;
}

/* A weight as one such figure, in the unit that --unit asks for. */
static inline double view_value(const struct view *view, struct weight weight)
{
	return view_figure(view, view_counts_in_values(view) ? weight.ns : weight.count);
}

/* A weight for people: as a time or a size, or as a count if the input has only those. */
static inline struct number view_amount(const struct view *view, struct weight weight)
{
	return view->timed ? number_value(view->profile, view_figure(view, weight.ns))
			   : number_count(view_figure(view, weight.count));
}

static inline bool view_is_part(const struct view *view)
{
	return view->range.since_ns || view->range.until_ns != UINT64_MAX;
}

/* How long the recording ran, or its range lasts; 0 if that is not known. */
static inline u64 view_duration(const struct view *view)
{
	const struct profile *profile = view->profile;

	return profile->start_ns && profile->end_ns > profile->start_ns
		       ? profile->end_ns - profile->start_ns
		       : 0;
}
