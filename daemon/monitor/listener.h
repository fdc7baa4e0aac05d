/* The daemon's socket. */
#pragma once

/* Listens at a path, in place of a dead daemon's socket; a descriptor, or -1 with the cause logged.
 */
int listener_open(const char *path);
