/* Finds the functions of a binary that globs name, and where a probe on each belongs. */
#pragma once

#include "daemon/elf/binary.h"

struct call_glob {
	char *text;
	size_t matches;
	bool matches_loop;  /* a function that jumps to its own start, where a probe would count
			       turns */
	bool matches_split; /* a function that callers may enter past its start */
	bool matches_ifunc; /* an indirect function, whose symbol is not on the code that runs */
};

typedef VECTOR(struct call_glob) call_globs;

/* Overloads share a name, and so add up, as their samples do. */
struct call_site {
	u64 offset;
	char *name;	   /* as a sample there would have it */
	char *other_names; /* a list of the functions that share its code, and so its count; or NULL
			    */
};

struct call_sites {
	struct binary *binary; /* NULL if there are none; it keeps no symbols */
	VECTOR(struct call_site) sites;
};

/* Fills in the sites of a file, and counts the matches of each glob. */
void call_sites_find(struct call_sites *found, const struct elf_file *file,
		     const struct debug_finder *finder, call_globs *globs);

/* Frees what it holds. */
void call_sites_release(struct call_sites *found);
