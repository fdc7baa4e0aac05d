#include "cli/tables/wakers.h"

#include "cli/print/dot.h"
#include "cli/tables/cells.h"

static const struct column columns[] = {
	GROUP_COLUMNS,
	{ .heading = "WAITER" },
	{ .heading = "PROCESS", .type = COLUMN_TITLE, .drop_order = 2 },
	{ .key = "blocked_ns", .heading = "BLOCKED", .type = COLUMN_TIME },
	{ .key = "share", .heading = "OF ITS WAITS", .type = COLUMN_SHARE },
	{ .key = "wait_reason", .heading = "ON", .drop_order = 1 },
	{ .heading = "WOKEN BY" },
	{ .key = "waker" },
	{ .key = "waker_pid", .type = COLUMN_COUNT },
	{ .key = "waker_tid", .type = COLUMN_COUNT },
	{ .key = "waker_process" },
	{ .key = "waker_thread" },
};

static struct weight blocked(const struct wall_split *split)
{
	return split->states[STATE_BLOCKED];
}

static void put_node_cells(struct table *table, const struct view *view,
			   const struct waker_node *node)
{
	if (node->is_thread) {
		put_group_cells(table, view,
				&(struct view_group){ .process_label = node->process_label,
						      .thread_label = node->thread_label,
						      .thread = node->thread });
		return;
	}
	table_text(table, waker_node_name(view, node));
	for (int i = 0; i < 4; i++)
		table_text(table, NULL);
}

static void put_pair(struct table *table, const struct view *view, const struct wakers *wakers,
		     const struct wakeups *pair)
{
	const struct waker_node *waiter = wakers_node(wakers, pair->waiter);
	const struct waker_node *waker = wakers_node(wakers, pair->waker);
	bool is_foreign = waker->thread_label && waker->process_label != waiter->process_label;
	AUTO_FREE char *name =
		xasprintf("%s%s%s", waker_node_name(view, waker), is_foreign ? " in " : "",
			  is_foreign ? profile_string(view->profile, waker->process_label) : "");

	put_node_cells(table, view, waiter);
	table_text(table, waker_node_name(view, waiter));
	table_text(table, waiter->thread_label
				  ? profile_string(view->profile, waiter->process_label)
				  : NULL);
	table_number(table, time_cell(view, pair->blocked.ns));
	table_number(table, view_share(view, pair->blocked, blocked(&waiter->split)));
	table_text(table, reason_name(pair->reason));
	table_text(table, name);
	put_node_cells(table, view, waker);
}

void wakers_print_table(const struct view *view, const struct wakers *wakers, size_t top, bool json)
{
	struct table table = TABLE_OF(columns, json);

	for (u32 i = 0; i < MIN(wakers->wakeups.count, top); i++)
		put_pair(&table, view, wakers, pool_at(&wakers->wakeups, i));
	table_finish(&table);
	if (!json && wakers->wakeups.count > top)
		print_line("(%zu more; --top 0 lists all)", wakers->wakeups.count - top);
}

/* The redder, the more of its time a node ran: the others are likely to wait for that one. */
static void draw_node(const struct view *view, const struct waker_node *node, u32 id)
{
	struct weight whole = {};

	printf("\tn%u [label=\"", id);
	dot_put_line(stdout, waker_node_name(view, node));
	if (node->thread_label)
		dot_put_line(stdout, profile_string(view->profile, node->process_label));
	if (!node->is_selected) {
		printf("\", fillcolor=\"#eeeeee\"%s];\n", node->is_thread ? "" : ", shape=ellipse");
		return;
	}
	for (u32 state = 0; state < THREAD_STATES; state++)
		weight_add(&whole, node->split.states[state]);
	for (u32 state = 0; state < THREAD_STATES; state++)
		if (split_shows(view, &node->split, state))
			printf("%s %s\\n",
			       number_percent(view_share(view, node->split.states[state], whole), 1)
				       .text,
			       state_name(state));
	printf("\", fillcolor=\"0.05 %.2f 1\"];\n",
	       0.03 + 0.7 * (1 - view_share(view, blocked(&node->split), whole)));
}

void wakers_print_dot(const struct view *view, const struct wakers *wakers, double min_percent)
{
	AUTO_FREE bool *linked = xcalloc(wakers->nodes.count, sizeof(bool));
	const struct wakeups *pairs = wakers->wakeups.items;

	dot_begin(stdout, "wakers");
	puts("\tlabel=\"An arrow leads from a waker to whom it woke, with the time that was waited for it.\";\n"
	     "\tfontname=\"sans-serif\";\n\tfontsize=10;");
	for (u32 i = 0; i < wakers->wakeups.count; i++) {
		const struct wakeups *pair = &pairs[i];
		struct weight weight = pair->blocked;

		if (100 * view_share(view, weight,
				     blocked(&wakers_node(wakers, pair->waiter)->split)) <
		    min_percent)
			continue;
		linked[pair->waker] = true;
		printf("\tn%u -> n%u [label=\" %s %s\", penwidth=%.1f];\n", pair->waker,
		       pair->waiter, view_amount(view, weight).text, reason_name(pair->reason),
		       0.6 + 4 * view_share(view, weight, pairs->blocked));
	}
	for (u32 id = 0; id < wakers->nodes.count; id++)
		if (linked[id] || wakers_node(wakers, id)->is_selected)
			draw_node(view, wakers_node(wakers, id), id);
	puts("}");
}
