#include "cli/tables/annotate.h"

#include <string.h>

#include "cli/tables/cells.h"
#include "cli/view/names.h"

#define TAB_WIDTH 8
#define MAX_SHOWN_BYTES 400

static void put_share(const struct listing *listing, struct table *table, struct weight weight)
{
	if (weight_is_zero(weight))
		table_text(table, "");
	else
		table_number(table, view_share(listing->view, weight, listing->annotation->total));
}

void listing_put_cells(const struct listing *listing, struct table *table, struct weight self,
		       struct weight total)
{
	const struct profile *profile = listing->view->profile;
	const struct profile_function *function = profile_function(profile, listing->function);

	if (!table->json) {
		put_share(listing, table, self);
		put_share(listing, table, total);
		return;
	}

	AUTO_FREE char *bare = function_bare_name(profile, listing->function);

	put_group_cells(table, listing->view, listing->group);
	table_text(table,
		   kind_is_script(function->kind) ? profile_string(profile, function->name) : bare);
	table_text(table, function->module ? module_name(profile, listing->function) : NULL);
	table_text(table, kind_name(function->kind));
	put_weight_cells(table, listing->view, self, total, listing->annotation->total);
}

/* Tells a module from others of its name, as the history has after a deployment. Or NULL. */
static char *describe_build(const struct profile *profile, u32 function)
{
	const struct profile_module *module =
		profile_module(profile, profile_function(profile, function)->module);

	for (u32 id = 1; module->build_id && id < profile->modules.count; id++)
		if (profile_module(profile, id)->name == module->name &&
		    profile_module(profile, id)->build_id != module->build_id)
			return xasprintf(" (build %.12s)",
					 profile_string(profile, module->build_id));
	return NULL;
}

void listing_print_title(const struct listing *listing)
{
	const struct view *view = listing->view;
	const struct annotation *annotation = listing->annotation;
	const char *module = module_name(view->profile, listing->function);
	AUTO_FREE char *group = listing->group ? group_label(view, listing->group) : NULL;
	AUTO_FREE char *build = describe_build(view->profile, listing->function);

	if (listing->json)
		return;
	print_title("%s%s%s%s: %s%s, %s of %s", listing->label, *module ? " in " : "", module,
		    build ?: "", view_amount(view, annotation->total).text,
		    view->timed ? "" : " samples",
		    number_percent(view_share(view, annotation->total, annotation->whole), 1).text,
		    group ?: "all");
	print_line(
		"Shares are of %sits %s samples. SELF%% includes inlined code, and TOTAL%% also calls.",
		profile_is_memory(view->profile) ? "the bytes of " : "",
		number_count(view_figure(view, annotation->total.count)).text);
}

void listing_note(const struct listing *listing, const struct source_file *file)
{
	if (file->problem && listing->json)
		log_warning("%s", file->problem);
	else if (file->problem)
		print_line("Warning: %s.", file->problem);
}

void listing_put_code(struct table *table, const char *code)
{
	AUTO_BUFFER struct buffer shown = {};

	if (table->json)
		return table_text(table, code);
	for (size_t column = 0; code && *code; code++) {
		bool starts_character = ((u8)*code & 0xc0) != 0x80;

		if (shown.size >= MAX_SHOWN_BYTES &&
		    (starts_character || shown.size >= 2 * MAX_SHOWN_BYTES)) {
			buffer_add(&shown, "..", 2);
			break;
		}
		do {
			buffer_add_byte(&shown, *code == '\t' ? ' ' : *code);
			column += starts_character;
		} while (*code == '\t' && column % TAB_WIDTH);
	}
	buffer_add_byte(&shown, 0);
	table_text(table, (const char *)shown.data);
}
