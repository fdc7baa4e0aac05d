/* The daemon's socket. */
#pragma once

#include <sys/stat.h>

/*
 * Listens at a path, in place of a dead daemon's socket, and describes the new file. Returns a
 * descriptor, or -1 with the cause logged.
 */
int listener_open(const char *path, struct stat *file);

/* Closes it unless it is negative, and removes the file unless another has taken its place. */
void listener_close(int *fd, const char *path, const struct stat *file);
