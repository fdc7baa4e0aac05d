/* What the system's service manager knows of a unit. */
#pragma once

#include "lib/base/base.h"

/* The name of the installed unit that `name` is, or is an alias of, to be freed; or NULL. */
char *systemd_own_name(const char *name);

/* Whether it waits to be restarted, and so has no cgroup for now. */
bool systemd_is_starting(const char *name);
