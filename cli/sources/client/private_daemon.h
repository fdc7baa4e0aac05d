/* A thprofd for one connection, where no service runs. It has no socket, and ends with its client.
 */
#pragma once

#include <sys/types.h>

#include "lib/protocol/needs.h"

/* Starts one; returns the connection, or a negative errno with the cause logged. */
int private_daemon_start(pid_t *pid, enum needs needs);
