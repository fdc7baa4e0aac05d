#include "cli/analysis/subjects.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "cli/view/filter.h"
#include "cli/view/names.h"

#define MAX_CHOICES 15

typedef bool function_test(const struct profile *profile, u32 function, const char *pattern);

static bool has_in_name(const struct profile *profile, u32 function, const char *text)
{
	AUTO_FREE char *label = function_label(profile, function);

	return strcasestr(label, text);
}

/* Whether a name is `pattern`, with or without the arguments of a template or a generic. */
static bool is_called(const char *name, const char *pattern)
{
	size_t length = strlen(pattern);

	if (strncmp(name, pattern, length) == 0 && strchr("<[", name[length]))
		return !name[length] || strchr(">]", name[strlen(name) - 1]);
	return fnmatch(pattern, name, 0) == 0;
}

/* Without its outer scopes: "shop::Cart::total" and "main.(*Cart).total" are both "total". */
static bool has_unscoped_name(const struct profile *profile, u32 function, const char *pattern)
{
	AUTO_FREE char *name = function_bare_name(profile, function);
	int depth = 0;

	if (profile_function(profile, function)->flags & FUNCTION_UNNAMED)
		return false;
	for (const char *at = name; *at; at++) {
		if (depth <= 0 && (at == name || strchr(":./", at[-1])) && is_called(at, pattern))
			return true;
		depth += !!strchr("<[(", *at) - !!strchr(">])", *at);
	}
	return false;
}

static void gather(struct subjects *subjects, const struct profile *profile, function_test *test,
		   const char *pattern)
{
	AUTO_POOL struct pool keys = POOL_OF(u32[4]);

	subjects->by_function = xcalloc(profile->functions.count, sizeof(u32));
	for (u32 id = 1; id < profile->functions.count; id++) {
		const struct profile_function *function = profile_function(profile, id);
		bool is_script = kind_is_script(function->kind);

		if (function->kind == FUNCTION_MARKER || !test(profile, id, pattern))
			continue;

		AUTO_FREE char *text = is_script || function->kind == FUNCTION_KERNEL
					       ? function_label(profile, id)
					       : function_bare_name(profile, id);
		u32 label = string_pool_intern(&subjects->labels, text, strlen(text));
		u32 index = pool_intern(&keys, (u32[]){ label, function->module,
							is_script ? function->file : 0,
							is_script ? function->line : 0 });

		if (index == subjects->list.count)
			VECTOR_PUSH(&subjects->list, (struct subject){ .id = index + 1,
								       .function = id,
								       .label = label });
		if (function->kind != FUNCTION_INLINED)
			subjects->list.items[index].function = id;
		subjects->by_function[id] = index + 1;
	}
}

static void add_cell(struct subjects *subjects, const struct view *view,
		     const struct view_cell *cell)
{
	for (u32 id = cell->stack; id; id = profile_stack(view->profile, id)->parent) {
		u32 number = subjects->by_function[stack_function(view->profile, id)];
		struct subject *subject = number ? &subjects->list.items[number - 1] : NULL;

		if (subject && subject->last != cell) {
			subject->cost += view_cost(view, cell->weight);
			subject->last = cell;
		}
	}
}

static int compare_subjects(const void *left, const void *right)
{
	const struct subject *a = left, *b = right;

	return COMPARE(b->cost, a->cost) ?: COMPARE(a->id, b->id);
}

static void find_sampled(struct subjects *subjects, const struct view *view, function_test *test,
			 const char *pattern)
{
	gather(subjects, view->profile, test, pattern);
	if (!subjects->list.count)
		return;
	for (size_t i = 0; i < view->groups.count; i++)
		for (size_t j = 0; j < view->groups.items[i].cell_count; j++)
			add_cell(subjects, view, &view->groups.items[i].cells[j]);
	VECTOR_SORT(&subjects->list, compare_subjects);
	while (subjects->list.count && subjects->list.items[subjects->list.count - 1].cost <= 0)
		subjects->list.count--;
}

static int log_choices(const struct subjects *subjects, const struct view *view)
{
	for (size_t i = 0; i < MIN(subjects->list.count, MAX_CHOICES); i++) {
		const struct subject *subject = &subjects->list.items[i];

		log_info("%7s  %s",
			 number_percent(subject->cost, view_cost(view, view->total)).text,
			 subject_label(subjects, subject));
	}
	if (subjects->list.count > MAX_CHOICES)
		log_info("and %zu more", subjects->list.count - MAX_CHOICES);
	return -ENOENT;
}

static int explain_none(const struct view *view, const char *pattern)
{
	CLEANUP(subjects_release) struct subjects similar = {};

	find_sampled(&similar, view, has_in_name, pattern);
	if (!similar.list.count)
		return log_error(
			-ENOENT,
			"no function in the selected samples matches \"%s\"; \"thprofctl report --lines --top 0\" lists them, and * matches any text",
			pattern);
	log_info(
		"no function in the selected samples is called \"%s\"; these have that in their names:",
		pattern);
	return log_choices(&similar, view);
}

/* A name that is given in full is not ambiguous for being a part of others. */
static void keep_exact(struct subjects *subjects, const char *pattern)
{
	size_t kept = 0;

	for (size_t i = 0; i < subjects->list.count; i++)
		if (strcmp(subject_label(subjects, &subjects->list.items[i]), pattern) == 0)
			subjects->list.items[kept++] = subjects->list.items[i];
	subjects->list.count = kept ?: subjects->list.count;
}

int subjects_find(struct subjects *subjects, const struct view *view, const char *pattern)
{
	find_sampled(subjects, view, function_matches, pattern);
	if (!subjects->list.count) {
		subjects_release(subjects);
		*subjects = (struct subjects){};
		find_sampled(subjects, view, has_unscoped_name, pattern);
	}
	if (!subjects->list.count)
		return explain_none(view, pattern);
	keep_exact(subjects, pattern);
	for (size_t i = 1; i < subjects->list.count; i++) {
		if (subjects->list.items[i].label != subjects->list.items[0].label) {
			log_info("\"%s\" matches %zu functions; name one of them:", pattern,
				 subjects->list.count);
			return log_choices(subjects, view);
		}
	}
	return 0;
}

void subjects_release(struct subjects *subjects)
{
	free(subjects->by_function);
	string_pool_release(&subjects->labels);
	free(subjects->list.items);
}
