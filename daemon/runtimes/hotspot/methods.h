/* What a Java method is called, and which line each of its bytecodes has. */
#pragma once

#include "daemon/runtimes/hotspot/reader.h"
#include "lib/base/pool.h"

struct java_line {
	u32 start, line; /* from this index in the bytecode on */
};

struct java_method {
	const char *name;		/* "java.util.HashMap.get" */
	const char *file;		/* or empty */
	VECTOR(struct java_line) lines; /* in order of start */
};

/* From the reader's last answer. Its strings go into the pool; free its `lines`. */
struct java_method java_method_of(const struct jvm_reader *reader, struct string_pool *strings);

/* The line of a bytecode, or 0. */
u32 java_method_line(const struct java_method *method, u32 index);
