/* Turns raw stacks and task ids into those of one profile, and remembers the results. */
#pragma once

#include "daemon/modules/modules.h"
#include "daemon/names/cgroups.h"
#include "daemon/samples/raw_stack.h"
#include "lib/profile/profile.h"

struct namer;

/* A namer that adds to `profile`, whose stacks nothing else may add to. */
struct namer *namer_new(struct profile *profile, const struct kernel *kernel,
			const struct modules *modules);

/* Frees a namer, or NULL. */
void namer_free(struct namer *namer);

/* About how much memory it takes, besides the profile. */
size_t namer_memory(const struct namer *namer);

/* From now on, threads have their owner, and their cgroup if that is one of these. */
void namer_keep_origins(struct namer *namer, const struct cgroups *cgroups);

/* Forgets the names of kernel modules and BPF programs, which may have been replaced. */
void namer_expire(struct namer *namer);

/* Has a task go by the name that its interpreter has for it in a stack, if any; true if that is
 * new. */
bool namer_adopt_name(struct namer *namer, const struct task_id *task,
		      const struct raw_stack *user);

/* The profile's thread for a task. */
u32 namer_thread(struct namer *namer, const struct task_id *task);

/* The function that samples have in a binary at a path, by its demangled name. */
u32 namer_function(struct namer *namer, const char *path, const struct binary *binary,
		   const char *name);

/* The stack for a user and a kernel stack, either of them NULL, whose modules are ready. */
u32 namer_stack(struct namer *namer, const struct raw_stack *user, const struct raw_stack *kernel);

/* The same if it has named this pair before, and otherwise POOL_NONE. */
u32 namer_known_stack(const struct namer *namer, const struct raw_stack *user,
		      const struct raw_stack *kernel);

/* A stack, or 0, with a marker such as MARKER_LOST as one more frame. */
u32 namer_marked_stack(struct namer *namer, u32 stack, const char *marker);

/* The same with the marker as the outermost frame. */
u32 namer_stack_under(struct namer *namer, const char *marker, u32 stack);

/* Why the pair is not a whole stack, or WALK_WHOLE. */
enum walk_end stack_end(const struct raw_stack *user, const struct raw_stack *kernel);
