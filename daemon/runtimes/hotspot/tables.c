#include "daemon/runtimes/hotspot/tables.h"

#include <string.h>

/* Of one table. The largest, that of the flags, has about 1,300. */
#define MAX_ENTRIES 8192

/* A name that was only looked for has no value. */
static u64 *value_of(struct vm_tables *tables, const char *name, size_t length)
{
	u32 id = string_pool_intern(&tables->names, name, length);

	while (tables->values.count <= id)
		VECTOR_PUSH(&tables->values, VM_ABSENT);
	return &tables->values.items[id];
}

static void add_entry(struct vm_tables *tables, const struct hotspot_entry *entry)
{
	AUTO_FREE char *name =
		xasprintf("%.*s%s%.*s", (int)sizeof(entry->type), entry->type,
			  entry->type[0] ? "::" : "", (int)sizeof(entry->name), entry->name);

	*value_of(tables, name, strlen(name)) = entry->value;
}

static int read_table(struct vm_tables *tables, struct jvm_reader *reader, u32 table)
{
	for (u32 first = 0; first < MAX_ENTRIES; first += HOTSPOT_ENTRIES) {
		int count = jvm_ask(reader, HOTSPOT_ASK_TABLE, table, first);

		for (int i = 0; i < MIN(count, (int)HOTSPOT_ENTRIES); i++)
			add_entry(tables, &reader->request->entries[i]);
		if (count < (int)HOTSPOT_ENTRIES)
			return MIN(count, 0);
	}
	return 0;
}

int vm_tables_read(struct vm_tables *tables, struct jvm_reader *reader)
{
	int r = 0;

	for (u32 table = 0; table < HOTSPOT_FLAGS; table++)
		r = r ?: read_table(tables, reader, table);
	reader->request->flags = (struct hotspot_flags){
		.variable = vm_tables_find(tables, "JVMFlag::flags Flag::flags"),
		.size = vm_tables_find(tables, "JVMFlag Flag"),
		.name = vm_tables_find(tables, "JVMFlag::_name Flag::_name"),
		.address = vm_tables_find(tables, "JVMFlag::_addr Flag::_addr"),
	};
	return r ?: read_table(tables, reader, HOTSPOT_FLAGS);
}

void vm_tables_release(struct vm_tables *tables)
{
	string_pool_release(&tables->names);
	free(tables->values.items);
}

u64 vm_tables_find(struct vm_tables *tables, const char *names)
{
	u64 value = VM_ABSENT;

	for (size_t length; value == VM_ABSENT && (length = strcspn(names, " "));
	     names += length + (names[length] == ' '))
		value = *value_of(tables, names, length);
	return value;
}
