/* How little of the daemon's BPF code a recording can do with. */
#pragma once

#include "cli/record/options.h"
#include "lib/protocol/needs.h"

enum needs record_needs(const struct record_options *options);
