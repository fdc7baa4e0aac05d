/* Works out which probes a recording needs, before any is attached. It may take seconds. */
#pragma once

#include <sys/stat.h>

#include "daemon/sessions/calls/sites.h"
#include "daemon/ipc/channel.h"

struct planned_file {
	dev_t device;
	ino_t inode;
	char *path;
	int fd; /* only if it has sites, and until the probes are attached */
	struct call_sites found;
	u32 first_function; /* the number of its first site among all */
};

/* A file in a process, which is known by one of its threads. */
struct planned_use {
	u32 tid, file;
};

struct plan {
	int channel;
	call_globs globs;
	VECTOR(struct planned_file) files;
	VECTOR(struct planned_use) uses;
	u32 functions;
	size_t probes;
};

/* Adds the files that a thread has mapped as code; 0, or a negative errno and why for the user. */
int plan_add_process(struct plan *plan, u32 tid, struct error *error);

/* Adds a file that a thread is about to map; the same results. */
int plan_add_path(struct plan *plan, u32 tid, const char *path, struct error *error);

/* Refuses a plan in which a glob matches nothing, or that is too large; the same results. */
int plan_check(const struct plan *plan, struct error *error);

/* What the user should know of a glob's counts, in words that follow its name; or NULL. */
const char *plan_caveat(const struct call_glob *glob);

/* Frees what it holds. */
void plan_release(struct plan *plan);
