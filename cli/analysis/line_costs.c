#include "cli/analysis/line_costs.h"

#define POOL_OF_COSTS POOL_KEYED(struct place_cost, frame)

static void add_cost(struct pool *costs, struct place place, u32 frame,
		     const struct view_cell *cell, bool is_self)
{
	struct place_cost *cost = pool_get(costs, &place);

	cost->frame = cost->frame ?: frame;
	if (is_self)
		weight_add(&cost->self, cell->weight);
	if (cost->last != cell)
		weight_add(&cost->total, cell->weight);
	cost->last = cell;
}

static struct place line_of(const struct profile *profile, u32 id)
{
	const struct profile_frame *frame = profile_frame(profile, id);

	return (struct place){ .file = profile_function(profile, frame->function)->file,
			       .line = frame->line };
}

/* `inner` is the innermost frame that is inlined at `frame`, or that frame itself. */
static void add_frame(struct annotation *annotation, const struct profile *profile, u32 frame,
		      u32 inner, const struct view_cell *cell, bool is_self)
{
	struct place place = line_of(profile, frame), inlined = line_of(profile, inner);
	u64 address = profile_frame(profile, frame)->address;

	add_cost(&annotation->lines, place, frame, cell, is_self);
	if (address)
		add_cost(&annotation->addresses, (struct place){ .address = address }, frame, cell,
			 is_self);
	if (inner == frame)
		return;
	place.name = profile_function(profile, profile_frame(profile, inner)->function)->name;
	place.inner_file = inlined.file;
	place.inner_line = inlined.line;
	add_cost(&annotation->inlined, place, inner, cell, is_self);
}

static void add_cell(struct annotation *annotation, const struct line_scope *scope,
		     const u32 *subjects, u32 subject, const struct view_cell *cell)
{
	const struct profile *profile = scope->view->profile;
	bool is_self = false, is_in_stack = false;
	u32 inner = 0;

	for (u32 id = cell->stack; id; id = profile_stack(profile, id)->parent) {
		u32 frame = profile_stack(profile, id)->frame,
		    function = stack_function(profile, id);

		inner = inner ?: frame;
		is_self |= id == scope->owners[cell->stack];
		if (subjects[function] == subject) {
			add_frame(annotation, profile, frame, inner, cell, is_self);
			if (is_self)
				weight_add(&annotation->self, cell->weight);
			is_in_stack = true;
		}
		if (subjects[function] == subject ||
		    profile_function(profile, function)->kind != FUNCTION_INLINED) {
			is_self = false;
			inner = 0;
		}
	}
	if (is_in_stack)
		weight_add(&annotation->total, cell->weight);
}

static int compare_places(const void *left, const void *right, UNUSED void *view)
{
	const struct place *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->name, b->name) ?: COMPARE(a->inner_line, b->inner_line);
}

static int compare_costs(const void *left, const void *right, void *view)
{
	const struct place_cost *a = left, *b = right;

	return COMPARE(view_cost(view, b->self), view_cost(view, a->self)) ?: COMPARE(view_cost(view, b->total), view_cost(view, a->total)) ?: compare_places(left, right, view);
}

static void sort_costs(struct pool *costs, int (*compare)(const void *, const void *, void *),
		       const struct view *view)
{
	if (costs->count)
		qsort_r(costs->items, costs->count, costs->item_size, compare, (void *)view);
}

struct annotation annotation_make(const struct line_scope *scope, const u32 *subjects, u32 subject)
{
	struct annotation annotation = { .lines = POOL_OF_COSTS,
					 .inlined = POOL_OF_COSTS,
					 .addresses = POOL_OF_COSTS };

	for (size_t i = 0; i < scope->group_count; i++) {
		weight_add(&annotation.whole, scope->groups[i].total);
		for (size_t j = 0; j < scope->groups[i].cell_count; j++)
			add_cell(&annotation, scope, subjects, subject, &scope->groups[i].cells[j]);
	}
	sort_costs(&annotation.lines, compare_places, scope->view);
	sort_costs(&annotation.inlined, compare_costs, scope->view);
	sort_costs(&annotation.addresses, compare_places, scope->view);
	return annotation;
}

void annotation_release(struct annotation *annotation)
{
	pool_release(&annotation->lines);
	pool_release(&annotation->inlined);
	pool_release(&annotation->addresses);
}

/* A builtin has no file. */
static bool has_script(const struct profile *profile, u32 id)
{
	const struct profile_function *function = profile_function(profile, id);

	return kind_is_script(function->kind) && function->file;
}

/* A script's line owns the builtins, the native code and the kernel under it. */
static u32 owning_line(const struct line_scope *scope, u32 stack)
{
	const struct profile *profile = scope->view->profile;
	u32 id = stack;

	while (id && !has_script(profile, stack_function(profile, id)))
		id = profile_stack(profile, id)->parent;
	return id && line_of(profile, profile_stack(profile, id)->frame).line
		       ? id
		       : scope->owners[stack];
}

static void add_all_lines(struct pool *costs, const struct line_scope *scope,
			  const struct view_cell *cell)
{
	const struct profile *profile = scope->view->profile;
	u32 owner = owning_line(scope, cell->stack);

	for (u32 id = cell->stack; id; id = profile_stack(profile, id)->parent) {
		u32 frame = profile_stack(profile, id)->frame;
		struct place place = line_of(profile, frame);

		place.name = profile_function(profile, stack_function(profile, id))->name;
		if (place.file && place.line)
			add_cost(costs, place, frame, cell, id == owner);
	}
}

struct pool hot_lines_find(const struct line_scope *scope, struct weight *whole)
{
	struct pool costs = POOL_OF_COSTS;

	*whole = (struct weight){};
	for (size_t i = 0; i < scope->group_count; i++) {
		weight_add(whole, scope->groups[i].total);
		for (size_t j = 0; j < scope->groups[i].cell_count; j++)
			add_all_lines(&costs, scope, &scope->groups[i].cells[j]);
	}
	sort_costs(&costs, compare_costs, scope->view);
	while (costs.count &&
	       view_cost(scope->view, place_cost_at(&costs, costs.count - 1)->self) <= 0)
		costs.count--;
	return costs;
}
