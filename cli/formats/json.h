/* What the writer and the reader of thprof's JSON share (docs/json.md). */
#pragma once

#define PROFILE_JSON_FORMAT "thprof"
#define PROFILE_JSON_VERSION 1
