#include "daemon/runtimes/perf_map/table.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/text.h"

#define MAX_LINE (16 * KIB) /* a longer one is cut */
#define MAX_CODE_SIZE (256 * MIB)
#define BLANKS " \t"

/*
 * An entry is listed under the page of its start, at the first level whose pages are as large as
 * it is. So it takes one place whatever its size, and a search looks at two pages a level.
 */
#define LEVELS 5
#define PAGE_BITS(level) (12 + 4 * (level))

/* A search of one page gives up after so many entries. */
#define MAX_SEARCH 65536

struct perf_entry {
	u64 start;
	u32 size, name;
	u32 earlier; /* in its page: a number + 1, or 0 */
};

struct page {
	u64 key;
	u32 latest; /* likewise */
};

static u64 page_key(u64 page, int level)
{
	return page * LEVELS + level;
}

void perf_table_release(struct perf_table *table)
{
	free(table->entries.items);
	pool_release(&table->pages);
	buffer_release(&table->names);
	buffer_release(&table->line);
	*table = (struct perf_table){};
}

/* A number, with or without "0x", and the blanks after it. */
static bool take_hex(char **text, u64 *value)
{
	char *end;

	if (!isxdigit((u8) * *text))
		return false;
	*value = strtoull(*text, &end, 16);
	*text = end + strspn(end, BLANKS);
	return *text != end && *value != UINT64_MAX;
}

static void add_line(struct perf_table *table, char *line)
{
	u64 start, size;
	int level = 0;

	line += strspn(line, BLANKS);
	if (!take_hex(&line, &start) || !take_hex(&line, &size) || !size || size > MAX_CODE_SIZE)
		return;

	size_t length = strlen(line);

	while (length && strchr(BLANKS "\r", line[length - 1]))
		length--;
	if (!length)
		return;
	while (size > 1ULL << PAGE_BITS(level))
		level++;
	if (!table->entries.count)
		table->pages = POOL_KEYED(struct page, latest);

	u64 key = page_key(start >> PAGE_BITS(level), level);
	struct page *page = pool_get(&table->pages, &key);

	VECTOR_PUSH(&table->entries,
		    (struct perf_entry){ start, size, table->names.size, page->latest });
	page->latest = table->entries.count;
	buffer_add(&table->names, line, length);
	buffer_add_byte(&table->names, 0);
}

void perf_table_feed(struct perf_table *table, const u8 *bytes, size_t size)
{
	while (size) {
		const u8 *end = memchr(bytes, '\n', size);
		size_t length = end ? (size_t)(end - bytes) : size;

		buffer_add(&table->line, bytes, MIN(length, MAX_LINE - table->line.size));
		if (!end)
			return;
		buffer_add_byte(&table->line, 0);
		add_line(table, (char *)table->line.data);
		table->line.size = 0;
		bytes += length + 1;
		size -= length + 1;
	}
}

/* Entries are known by their number + 1 here, and 0 is none. */
struct search {
	u64 address;
	u32 settled;
	u32 latest; /* of the settled entries that have the address */
	u32 later;  /* one of the others */
	bool disagree;
};

static const char *name_of(const struct perf_table *table, u32 entry)
{
	return entry ? (const char *)table->names.data + table->entries.items[entry - 1].name
		     : NULL;
}

static void search_page(const struct perf_table *table, u64 key, struct search *search)
{
	u32 id = pool_find(&table->pages, &key);
	u32 at = id == POOL_NONE ? 0 : ((const struct page *)pool_at(&table->pages, id))->latest;

	for (int i = 0; at && i < MAX_SEARCH; i++, at = table->entries.items[at - 1].earlier) {
		const struct perf_entry *entry = &table->entries.items[at - 1];

		if (search->address - entry->start >= entry->size)
			continue;
		if (at <= search->settled) {
			search->latest = MAX(search->latest, at);
			return;
		}
		search->disagree = search->disagree ||
				   (search->later &&
				    strcmp(name_of(table, at), name_of(table, search->later)) != 0);
		search->later = at;
	}
}

const char *perf_table_find_inherited(const struct perf_table *table, u64 address, u32 settled)
{
	struct search search = { .address = address, .settled = settled };

	for (int level = 0; level < LEVELS && table->entries.count; level++)
		for (u64 back = 0; back < 2; back++)
			search_page(table, page_key((address >> PAGE_BITS(level)) - back, level),
				    &search);
	return name_of(table, search.latest ?: search.disagree ? 0 : search.later);
}

const char *perf_table_find(const struct perf_table *table, u64 address)
{
	return perf_table_find_inherited(table, address, UINT32_MAX);
}

size_t perf_table_memory(const struct perf_table *table)
{
	return table->entries.count * sizeof(struct perf_entry) + pool_memory(&table->pages) +
	       table->names.size;
}
