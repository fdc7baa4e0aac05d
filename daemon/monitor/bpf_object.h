/* Opens the BPF object, and tells why the kernel has refused it. For one thread at a time. */
#pragma once

#include "lib/base/log.h"
#include "lib/protocol/needs.h"

/* Opens it, with nothing loaded yet; NULL, and errno set, if it cannot. */
struct thprof_bpf *bpf_object_open(enum needs needs);

/* Explains the negative errno of the latest load, after the words `what`. */
void bpf_object_explain(struct error *error, const char *what, int result);
