#include "cli/tables/cells.h"

#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "cli/view/namesakes.h"
#include "lib/base/text.h"

void put_group_cells(struct table *table, const struct view *view, const struct view_group *group)
{
	if (!group) {
		for (size_t i = 0; i < ARRAY_SIZE(((struct column[]){ GROUP_COLUMNS })); i++)
			table_text(table, NULL);
		return;
	}

	const struct profile_thread *thread = profile_thread(view->profile, group->thread);
	const char *name = profile_string(view->profile, thread->name);
	AUTO_FREE char *label = group_label(view, group);
	AUTO_FREE char *pool = view->grouping == GROUP_POOL ? pool_name(name) : NULL;
	bool by_thread = view->grouping == GROUP_THREAD;

	table_text(table, label);
	table_number(table, by_thread ? thread->pid : NO_NUMBER);
	table_number(table, by_thread ? thread->tid : NO_NUMBER);
	table_text(table, !grouping_is_stored(view->grouping) ? label
			  : group->thread ? profile_string(view->profile, thread->process)
					  : NULL);
	table_text(table, group->thread_label ? pool ?: name : NULL);
}

void put_function_cells(struct table *table, const struct view *view, u32 id)
{
	const struct profile *profile = view->profile;
	const struct profile_function *function = profile_function(profile, id);
	const char *file = function->file ? profile_string(profile, function->file) : NULL;
	AUTO_FREE char *label = function_label(profile, id);
	AUTO_FREE char *source = NULL;

	if (file && function->line)
		source = xasprintf("%s:%u", shown_file(profile, function), function->line);
	table_text(table, label);
	table_text(table, profile_string(profile, function->name));
	table_text(table, function->module ? module_name(profile, id) : NULL);
	table_text(table, kind_name(function->kind));
	table_text(table, file);
	table_number(table, function->line ? function->line : NO_NUMBER);
	table_text(table, source);
}

void put_weight_cells(struct table *table, const struct view *view, struct weight self,
		      struct weight total, struct weight whole)
{
	table->in_bytes = profile_is_memory(view->profile);
	table_number(table, view_share(view, self, whole));
	table_number(table, time_cell(view, self.ns));
	table_number(table, view_figure(view, self.count));
	table_number(table, view_share(view, total, whole));
	table_number(table, time_cell(view, total.ns));
	table_number(table, view_figure(view, total.count));
}
