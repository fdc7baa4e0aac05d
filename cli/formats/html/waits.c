#include "cli/formats/html/waits.h"

#include <string.h>

#include "cli/formats/html/values.h"
#include "cli/tables/cause_text.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"

enum wait_column {
	SAMPLE_QUIET, /* enum quiet_wait */
	SAMPLE_PARTS,
	PART_CHAIN,
	PART_NODE,
	PART_NS, /* 0 for a wait's last, which has the rest */
	WAIT_COLUMNS,
};

/* What the chains name by its place in a list. */
struct references {
	struct pool threads; /* of real threads' ids */
	struct string_pool texts;
};

id_list waits_list_stacks(const struct wait_parts *waits)
{
	id_list stacks = {};

	for (size_t i = 0; waits && i < waits->list.count; i++)
		VECTOR_PUSH(&stacks, waits->list.items[i].stack);
	return stacks;
}

static void add_sample(struct buffer *columns, const struct contents *contents,
		       const struct profile_sample *sample)
{
	const struct wait_parts *waits = contents->waits;
	u32 first = waits->first[sample->origin], end = waits->first[sample->origin + 1];

	buffer_add_varint(&columns[SAMPLE_QUIET], waits->quiet[sample->origin]);
	buffer_add_varint(&columns[SAMPLE_PARTS], end - first);
	for (u32 i = first; i < end; i++) {
		const struct wait_part *part = &waits->list.items[i];

		buffer_add_varint(&columns[PART_CHAIN], part->chain);
		buffer_add_varint(&columns[PART_NODE], contents->paths.of_stacks[part->stack]);
		buffer_add_varint(&columns[PART_NS], i + 1 < end ? part->ns : 0);
	}
}

void waits_put_columns(FILE *out, const struct contents *contents)
{
	const struct profile *profile = contents->view->profile;
	struct buffer columns[WAIT_COLUMNS] = {};

	/* The lanes' samples stand together, lane by lane. */
	for (size_t i = 0; contents->waits && i < profile->samples.count; i++)
		add_sample(columns, contents, &profile->samples.items[contents->lanes.samples[i]]);
	flush_columns(out, columns, WAIT_COLUMNS);
}

static u32 add_text(struct references *references, const char *text)
{
	return string_pool_intern(&references->texts, text, strlen(text));
}

static void put_sentence(FILE *out, const struct view *view, struct cause cause,
			 struct references *references)
{
	AUTO_FREE char *rest = NULL, *same_rest = NULL;
	AUTO_FREE char *start = cause_around_culprits(view, &cause, &rest);

	cause.place_count = 2;

	AUTO_FREE char *wider_start = cause_around_culprits(view, &cause, &same_rest);

	fprintf(out, ",\"start\":%u", add_text(references, start));
	fprintf(out, ",\"widerStart\":%u", add_text(references, wider_start));
	if (rest)
		fprintf(out, ",\"rest\":%u", add_text(references, rest));
}

static void put_chain(FILE *out, const struct view *view, const struct wait_chain *chain,
		      struct references *references)
{
	const struct typical_hop *hops = chain->cause.hops.items;
	size_t count = chain->cause.hops.count;

	fprintf(out, ",{\"kind\":%u,\"place\":%u,\"state\":%u,\"reason\":%u,\"holders\":[",
		chain->kind, hops->place, hops->state, hops->reason);
	for (size_t i = 1; i < count; i += i == 1 ? 1 + cause_hops_passed(&chain->cause) : 1)
		fprintf(out, "%s%u", comma(i - 1),
			pool_intern(&references->threads, &hops[i].thread));
	putc(']', out);
	fprintf(out, ",\"lock\":%u,\"way\":%u", chain->way.lock, chain->way.holders);
	put_sentence(out, view, chain->cause, references);
	if (hops[count - 1].state == STATE_RUNNING)
		put_flag(out, ",\"ran\":", true);
	if (chain->is_doubtful)
		put_flag(out, ",\"doubtful\":", true);
	if (chain->has_waiters_stack)
		put_flag(out, ",\"hasWaitersStack\":", true);
	putc('}', out);
}

static void put_holders(FILE *out, const struct contents *contents, const struct pool *threads)
{
	const struct view *view = contents->view;
	AUTO_FREE u32 *lanes = xcalloc(view->profile->threads.count, sizeof(u32));

	for (u32 i = 0; i < contents->lanes.list.count; i++)
		lanes[contents->lanes.list.items[i].thread] = i + 1;
	fputs(",\"holders\":[", out);
	for (u32 i = 0; i < threads->count; i++) {
		u32 id = *(u32 *)pool_at(threads, i);
		const struct profile_thread *thread = profile_thread(view->profile, id);
		const char *name = name_or_unnamed(profile_string(view->profile, thread->name));
		AUTO_FREE char *pool = pool_name(name);

		fputs(comma(i), out);
		put_name(out, "{\"name\":", name);
		put_name(out, ",\"pool\":", pool);
		put_name(out, ",\"process\":", shown_process(view, id));
		fprintf(out, ",\"tid\":%u,\"reuse\":%u,\"lane\":%d}", thread->tid,
			view->threads[id].tid_reuse, (int)lanes[id] - 1);
	}
	putc(']', out);
}

void waits_put_tables(FILE *out, const struct contents *contents)
{
	const struct wait_parts *waits = contents->waits;
	struct references references = { .threads = POOL_OF(u32) };

	if (!waits)
		return;
	fprintf(out,
		",\"waits\":{\"noFrames\":%u,\"chains\":[{\"kind\":0,\"place\":0,\"state\":%u,\"reason\":0,"
		"\"holders\":[],\"start\":%u}",
		contents->paths.of_stacks[contents->view->no_frames], STATE_UNKNOWN,
		add_text(&references, "for causes that are too rare for this page"));
	for (size_t i = CHAIN_OF_THE_REST + 1; i < waits->chains.count; i++)
		put_chain(out, contents->view, &waits->chains.items[i], &references);
	fputs("],\"texts\":[", out);
	for (size_t i = 0; i < references.texts.strings.count; i++)
		put_name(out, comma(i), references.texts.strings.items[i]);
	putc(']', out);
	put_holders(out, contents, &references.threads);
	putc('}', out);
	pool_release(&references.threads);
	string_pool_release(&references.texts);
}
