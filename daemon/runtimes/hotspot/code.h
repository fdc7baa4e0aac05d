/* The Java frames that each place in a compiled or an interpreted method stands for. */
#pragma once

#include "daemon/runtimes/hotspot/reader.h"
#include "lib/base/pool.h"

/* The most methods that are inlined into one another. */
#define JAVA_MAX_INLINED 255

#define JAVA_NO_CALLER UINT32_MAX

/* A method at a line. */
struct java_scope {
	const char *name, *file;
	u32 line;
	u32 caller; /* the scope that it is inlined into, which comes earlier */
};

struct java_range {
	u32 last, scope; /* it begins after the range before */
};

typedef VECTOR(struct java_range) java_ranges;

struct java_code {
	u32 first_offset;
	VECTOR(struct java_scope) scopes; /* the first is the method itself, without a line */
	java_ranges ranges;
};

/* Appends a range, or extends the last one if that has the same scope. */
void java_ranges_add(java_ranges *ranges, u32 last, u32 scope);

/* Reads the code of a blob of either form. Its strings go into the pool. NULL if it is gone. */
struct java_code *java_code_read(struct jvm_reader *reader, const struct hotspot_code *code,
				 u32 form, struct string_pool *strings);

/* Frees the code, or NULL. */
void java_code_free(struct java_code *code);

/* How many bytes it takes, without the strings. */
size_t java_code_bytes(const struct java_code *code);

/* The innermost scope at a word's offset. */
const struct java_scope *java_code_find(const struct java_code *code, u32 offset);
