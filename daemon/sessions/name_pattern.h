/* Compiles a glob into the automaton that BPF matches process names with. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/base/base.h"

/*
 * Takes *, ?, [...] and \ as the shell does, byte by byte. The kernel keeps 15 bytes of a name, so
 * what follows a pattern's first 15 bytes without a star is ignored. False if it could never match.
 */
bool name_pattern_compile(const char *glob, struct name_pattern *pattern);
