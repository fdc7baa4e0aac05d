#include "cli/view/names.h"

#include <string.h>

#include "cli/view/namesakes.h"
#include "lib/base/demangle.h"
#include "lib/base/text.h"

static const char *name_of(const struct profile *profile, u32 function)
{
	return name_or_unnamed(profile_string(profile, profile_function(profile, function)->name));
}

static char *compose_label(const struct profile_function *function, const char *name,
			   const char *file, u32 line)
{
	const char *suffix = strcmp(name, WHOLE_KERNEL) == 0 ? "" : kind_suffix(function->kind);

	if (*file && line)
		return xasprintf("%s (%s:%u)%s", name, file, line, suffix);
	if (*file && kind_is_script(function->kind))
		return xasprintf("%s (%s)", name, file);
	return xasprintf("%s%s", name, suffix);
}

static char *label_at_line(const struct profile *profile, u32 id, u32 line)
{
	const struct profile_function *function = profile_function(profile, id);

	return compose_label(function, name_of(profile, id), shown_file(profile, function), line);
}

char *function_label(const struct profile *profile, u32 function)
{
	return label_at_line(profile, function, 0);
}

char *function_bare_name(const struct profile *profile, u32 function)
{
	const char *name = name_of(profile, function);

	if (!kind_is_script(profile_function(profile, function)->kind))
		return allocated(strndup(name, length_without_clone(name)));

	/* No class has a blank in its name. From folded text, the file follows one. */
	const char *bare = name + strcspn(name, " ");

	while (bare > name && !strchr(".#:", bare[-1]))
		bare--;
	return xstrdup(*bare ? bare : name);
}

char *function_brief_label(const struct profile *profile, u32 function)
{
	const char *name = name_of(profile, function),
		   *dot = memrchr(name, '.', strcspn(name, " "));

	if (profile_function(profile, function)->kind != FUNCTION_JAVA)
		return function_label(profile, function);
	dot = dot ? memrchr(name, '.', dot - name) : NULL;
	return xstrdup(dot ? dot + 1 : name);
}

char *function_plain_label(const struct profile *profile, u32 id, const char *name)
{
	const struct profile_function *function = profile_function(profile, id);

	return compose_label(function, name, plain_file(profile, function), 0);
}

char *function_bare_label(const struct profile *profile, u32 function)
{
	AUTO_FREE char *name = function_bare_name(profile, function);

	return function_plain_label(profile, function, name);
}

char *frame_label(const struct view *view, u32 id)
{
	const struct profile_frame *frame = profile_frame(view->profile, id);

	return label_at_line(view->profile, frame->function,
			     view->options->lines ? frame->line : 0);
}

char *group_label(const struct view *view, const struct view_group *group)
{
	if (!group->process_label)
		return xstrdup(view->profile->threads.count > 1 ? NAME_UNKNOWN_THREAD
								: NAME_ALL_THREADS);
	return xasprintf("%s%s%s", profile_string(view->profile, group->process_label),
			 group->thread_label ? " / " : "",
			 profile_string(view->profile, group->thread_label));
}

bool function_is_marker(const struct profile *profile, u32 id, const char *marker)
{
	const struct profile_function *function = profile_function(profile, id);

	return function->kind == FUNCTION_MARKER &&
	       strcmp(profile_string(profile, function->name), marker) == 0;
}

const char *module_name(const struct profile *profile, u32 function)
{
	return profile_string(
		profile,
		profile_module(profile, profile_function(profile, function)->module)->name);
}
