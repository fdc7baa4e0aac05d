/* What --unit-name means on this machine. Recordings and the history both ask here. */
#pragma once

#include "lib/base/base.h"

struct unit {
	char *name;	  /* its own name, as its cgroup has it, or a template's */
	bool system_only; /* and not users' or containers' units of that name */
	bool is_running;
};

/* Resolves a name as systemctl takes it; 0, or a negative errno with the cause logged. */
int unit_resolve(const char *given, struct unit *unit);

/* The same, but also fails unless the unit runs or is about to. */
int unit_resolve_running(const char *given, struct unit *unit);

/* Frees what it holds, whether it was resolved or not. */
void unit_release(struct unit *unit);
