/* What the unit of a cgroup is called: its container, or else its systemd unit. */
#pragma once

/* Each of these is to be freed, and NULL if the cgroup is in no such thing. */

/* The innermost container, by its pod where that is known, and otherwise as "docker-4f797c539e6c".
 */
char *container_name_of(const char *cgroup);

/* The innermost service or scope, such as "nginx.service". */
char *systemd_unit_of(const char *cgroup);

/* The first of those two. */
char *unit_name_of(const char *cgroup);
