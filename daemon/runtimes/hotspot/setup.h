/* Finds a JVM's layout in its tables, and gives it to BPF. */
#pragma once

#include "daemon/runtimes/hotspot/reader.h"

/*
 * Returns 0, -EAGAIN if the JVM is still starting, or another negative errno. With -ENOTSUP, BPF
 * has been told that the VM is unknown, and `missing` is the first thing that its tables lack.
 */
int jvm_set_up(struct jvm_reader *reader, const char **missing);
