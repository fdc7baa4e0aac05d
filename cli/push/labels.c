#include "cli/push/labels.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "cli/sources/target/unit_names.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"

/* Pyroscope's defaults. Of its 30 labels to a series, some are ours and some its own. */
#define MAX_LABELS 20
#define MAX_NAME_LENGTH 1024
#define MAX_VALUE_LENGTH 2048

/* For values that come from the names of threads and cgroups. */
#define MAX_FOUND_LENGTH 200

/* The parameter "name" has no way to escape these. */
#define SEPARATORS ",{}"

static bool is_reserved(const char *label)
{
	static const char *const starts[] = {
		"__", "service_name=", "pool=", "pyroscope_spy=", "profile_id=", "span_id=",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_starts_with(label, starts[i]))
			return true;
	return false;
}

static bool is_value(const char *value)
{
	AUTO_FREE char *printable = xstrdup(value);

	text_make_printable(printable);
	return strcmp(value, printable) == 0 && value[strspn(value, " ")] &&
	       !strpbrk(value, SEPARATORS) && strlen(value) <= MAX_VALUE_LENGTH;
}

/* The place of the label that begins with these `length` bytes, or the count. */
static size_t find(const label_list *labels, const char *start, size_t length)
{
	size_t at = 0;

	while (at < labels->count && strncmp(labels->items[at], start, length) != 0)
		at++;
	return at;
}

int labels_add(label_list *labels, const char *label, struct error *error)
{
	size_t length = strspn(label, LABEL_CHARACTERS);

	if (!length || length > MAX_NAME_LENGTH || isdigit((u8)*label) || label[length] != '=')
		return error_set(
			error, -EINVAL,
			"takes NAME=VALUE, with a name of letters, digits and _ that begins with no digit, not \"%.80s\"",
			label);
	if (is_reserved(label))
		return error_set(error, -EINVAL, "%.*s is reserved; choose another name",
				 (int)MIN(length, 80), label);
	if (!is_value(label + length + 1))
		return error_set(
			error, -EINVAL,
			"%.*s needs a value of up to %d bytes of printable UTF-8, with no comma or brace",
			(int)MIN(length, 80), label, MAX_VALUE_LENGTH);

	size_t at = find(labels, label, length + 1);

	if (at == MAX_LABELS)
		return error_set(error, -EINVAL, "%.*s is one more than the limit of %d",
				 (int)MIN(length, 80), label, MAX_LABELS);
	if (at == labels->count)
		VECTOR_PUSH(labels, NULL);
	free(labels->items[at]);
	labels->items[at] = xstrdup(label);
	return 0;
}

void labels_release(label_list *labels)
{
	for (size_t i = 0; i < labels->count; i++)
		free(labels->items[i]);
	free(labels->items);
}

/* Without apostrophes, a name that the server quotes cannot pass for the server's own words. */
static char *make_value(const char *name)
{
	char *value = xasprintf("%.*s", MAX_FOUND_LENGTH, name);

	text_make_printable(value);
	for (char *at = value; (at = strpbrk(at, SEPARATORS "'"));)
		*at = '_';
	if (value[strspn(value, " ")])
		return value;
	free(value);
	return xstrdup(NAME_UNNAMED);
}

char *labels_host(const label_list *labels, const char *host)
{
	AUTO_FREE char *value = make_value(host);

	return find(labels, "host=", strlen("host=")) < labels->count ? NULL
								      : xasprintf("host=%s", value);
}

char *labels_join(const label_list *labels, const char *service, const char *host)
{
	AUTO_FREE char *label = labels_host(labels, host);
	AUTO_FREE char *start = xasprintf("%s{%s%s", service, label ?: "", label ? "," : "");
	struct buffer name = {};

	buffer_add(&name, start, strlen(start));
	for (size_t i = 0; i < labels->count; i++) {
		buffer_add(&name, labels->items[i], strlen(labels->items[i]));
		buffer_add_byte(&name, ',');
	}
	name.data[name.size - 1] = '}';
	buffer_add_byte(&name, 0);
	return (char *)name.data;
}

/*
 * The service that a cgroup is in, without its instance, which may be new for each connection;
 * NULL in a scope, such as a login, and in a user's manager.
 */
static char *service_of_cgroup(const char *cgroup)
{
	AUTO_FREE char *unit = systemd_unit_of(cgroup);

	if (!unit || text_ends_with(unit, ".scope") || text_starts_with(unit, "user@"))
		return NULL;
	*strrchr(unit, '.') = '\0';
	return allocated(strndup(unit, strcspn(unit, "@")));
}

bool labels_is_kernel_thread(const struct profile *profile, u32 stack)
{
	bool found = false;

	for (; stack; stack = profile_stack(profile, stack)->parent) {
		const struct profile_function *function =
			profile_function(profile, stack_function(profile, stack));

		if (function->kind != FUNCTION_KERNEL)
			return false;
		found |= strcmp(profile_string(profile, function->name), "kthread") == 0;
	}
	return found;
}

char *labels_service(const struct profile *profile, const struct profile_thread *thread)
{
	const char *cgroup = profile_string(profile, thread->cgroup);
	AUTO_FREE char *unit = container_name_of(cgroup) ?: service_of_cgroup(cgroup);
	const char *name = unit ?: profile_string(profile, thread->process);
	char *service = xasprintf("%.*s", MAX_FOUND_LENGTH, *name ? name : "unknown");

	for (char *at = service; *(at += strspn(at, LABEL_CHARACTERS "-."));)
		*at = '_';
	return service;
}

char *labels_pool(const char *thread_name)
{
	AUTO_FREE char *pool = pool_name(thread_name);

	return make_value(pool);
}
