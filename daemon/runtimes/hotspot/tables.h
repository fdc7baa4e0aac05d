/* The tables in which a JVM describes its own structures. They are filled in only when it is
 * loaded. */
#pragma once

#include "daemon/runtimes/hotspot/reader.h"
#include "lib/base/pool.h"

#define VM_ABSENT UINT64_MAX

/* All zero is empty. */
struct vm_tables {
	struct string_pool names;
	VECTOR(u64) values;
};

/* Reads all four tables; 0 or a negative errno. */
int vm_tables_read(struct vm_tables *tables, struct jvm_reader *reader);

/* Frees what they hold. */
void vm_tables_release(struct vm_tables *tables);

/*
 * The value for the first of some names, with blanks between, that the tables have; or VM_ABSENT.
 * "Type::member" gives an offset or an address, "Type" a size, and a constant or a flag its value.
 */
u64 vm_tables_find(struct vm_tables *tables, const char *names);
