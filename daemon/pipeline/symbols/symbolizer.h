/* Turns raw stacks and task ids into those of one profile, and remembers the results. */
#pragma once

#include "daemon/base/raw_stack.h"
#include "daemon/modules/modules.h"
#include "daemon/pipeline/symbols/cgroups.h"
#include "daemon/pipeline/symbols/titles.h"
#include "lib/profile/profile.h"

struct symbolizer;

/* What threads have besides their ids and names. */
struct thread_details {
	const struct cgroups *cgroups;
	const struct titles *titles; /* or NULL */
	bool has_owners;
};

/* A symbolizer that adds to `profile`, whose stacks nothing else may add to. */
struct symbolizer *symbolizer_new(struct profile *profile, const struct kallsyms_handles *kallsyms,
				  const struct modules *modules);

/* Frees a symbolizer, or NULL. */
void symbolizer_free(struct symbolizer *symbolizer);

/* About how much memory it takes, besides the profile. */
size_t symbolizer_memory(const struct symbolizer *symbolizer);

/* Call this before the first thread is added. */
void symbolizer_set_details(struct symbolizer *symbolizer, const struct thread_details *details);

/* Forgets the names of kernel modules and BPF programs, which may have been replaced. */
void symbolizer_expire(struct symbolizer *symbolizer);

/* Has a task go by the name that its interpreter has for it in a stack, if any; true if that is
 * new. */
bool symbolizer_adopt_name(struct symbolizer *symbolizer, const struct task_id *task,
			   const struct raw_stack *user);

/* The same for all tasks whose runtime has since listed its names. Appends their new threads. */
void symbolizer_adopt_listed_names(struct symbolizer *symbolizer, id_list *renamed);

/* Whether a task's thread has yet to be given its process's latest title. */
bool symbolizer_lacks_title(const struct symbolizer *symbolizer, const struct task_id *task);

/* The profile's thread for a task, with the title of its stamp, or else the latest. */
u32 symbolizer_thread(struct symbolizer *symbolizer, const struct task_id *task);

/* The function that samples have in a binary at a path, by its demangled name. */
u32 symbolizer_function(struct symbolizer *symbolizer, const char *path,
			const struct binary *binary, const char *name);

/* The stack for a user and a kernel stack, either of them NULL, whose modules are ready. */
u32 symbolizer_stack(struct symbolizer *symbolizer, const struct raw_stack *user,
		     const struct raw_stack *kernel);

/* The same if it has named this pair before, and otherwise POOL_NONE. */
u32 symbolizer_known_stack(const struct symbolizer *symbolizer, const struct raw_stack *user,
			   const struct raw_stack *kernel);

/* A stack, or 0, with a marker such as MARKER_LOST as one more frame. */
u32 symbolizer_marked_stack(struct symbolizer *symbolizer, u32 stack, const char *marker);

/* The same with the marker as the outermost frame. */
u32 symbolizer_stack_under(struct symbolizer *symbolizer, const char *marker, u32 stack);

/* Why the pair is not a whole stack, or WALK_WHOLE. */
enum walk_end stack_end(const struct raw_stack *user, const struct raw_stack *kernel);

/* A task's thread if it has one already, or 0. */
u32 symbolizer_known_thread(const struct symbolizer *symbolizer, const struct task_id *task);

/* The MINOR_THREADS that stand for a task. */
u32 symbolizer_minor_threads(struct symbolizer *symbolizer, const struct task_id *task);
