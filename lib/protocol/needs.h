/*
 * What the one recording of a private daemon needs. Most of its start is the verifier's work, so it
 * loads no BPF code for the rest. The client tells it in the environment, which an older daemon
 * ignores.
 */
#pragma once

#define NEEDS_VARIABLE "THPROF_NEEDS"

/* Each is a part of the one before. */
enum needs {
	NEEDS_ALL,
	NEEDS_CPU,    /* CPU samples of a command, of ids or of all, with no titles or counts */
	NEEDS_NATIVE, /* and they cannot run an interpreter or a JVM */
};

static inline const char *needs_name(enum needs needs)
{
	return (const char *[]){ "all", "cpu", "native" }[needs];
}
