#include "daemon/sessions/calls/plan.h"

#include <errno.h>
#include <string.h>

#include "daemon/modules/debug_lookup.h"
#include "daemon/ipc/channel.h"
#include "lib/base/text.h"

#define DELETED_SUFFIX " (deleted)"

static u32 add_file(struct plan *plan, int *fd, const struct program_request *request, u32 owner)
{
	struct stat status = {};

	fstat(*fd, &status);
	for (size_t i = 0; i < plan->files.count; i++)
		if (plan->files.items[i].device == status.st_dev &&
		    plan->files.items[i].inode == status.st_ino)
			return i;

	struct planned_file file = { status.st_dev,  status.st_ino, xstrdup(request->path), -1, {},
				     plan->functions };
	CLEANUP(debug_lookup_release)
	struct debug_lookup lookup = { .channel = plan->channel,
				       .tid = request->tid,
				       .owner = owner };
	CLEANUP(elf_file_freep) struct elf_file *elf = elf_file_from_fd(*fd);

	call_sites_find(&file.found, elf,
			&(struct debug_finder){ file.path, debug_lookup_open, &lookup },
			&plan->globs);
	if (file.found.sites.count)
		file.fd = take_fd(fd);
	plan->functions += file.found.sites.count;
	VECTOR_PUSH(&plan->files, file);
	return plan->files.count - 1;
}

static int add_use(struct plan *plan, const struct monitor_request *request, struct error *error)
{
	struct monitor_reply reply;
	AUTO_CLOSE int fd = -1;
	int r = channel_ask(plan->channel, request, &reply, &fd);

	if (r == -ENOEXEC) /* a script, or code of another format */
		return 0;
	if (r < 0)
		return error_set(error, r, "cannot open %.300s to count its functions: %s",
				 request->program.path,
				 reply.error.text[0] ? reply.error.text : strerror(-r));

	struct planned_use use = { request->program.tid,
				   add_file(plan, &fd, &request->program, reply.file.owner) };
	size_t sites = plan->files.items[use.file].found.sites.count;

	for (size_t i = 0; i < plan->uses.count; i++)
		if (memcmp(&plan->uses.items[i], &use, sizeof(use)) == 0)
			return 0;
	if (sites)
		VECTOR_PUSH(&plan->uses, use);
	plan->probes += sites;
	return 0;
}

int plan_add_path(struct plan *plan, u32 tid, const char *path, struct error *error)
{
	struct monitor_request request = { .type = REQUEST_PROGRAM, .program.tid = tid };

	snprintf(request.program.path, sizeof(request.program.path), "%s", path);
	return add_use(plan, &request, error);
}

/* A line is "START-END r-xp OFFSET DEVICE INODE PATH"; false unless it is a file's code. */
static bool parse_mapping(char *line, struct program_request *request)
{
	char *path = strchr(line, '/'), *rest;

	request->start = strtoull(line, &rest, 16);
	request->end = *rest ? strtoull(rest + 1, &rest, 16) : 0;
	if (!path || !text_starts_with(rest, " r-xp"))
		return false;
	path[strcspn(path, "\n")] = '\0';
	if (text_ends_with(path, DELETED_SUFFIX))
		path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
	snprintf(request->path, sizeof(request->path), "%s", path);
	return true;
}

int plan_add_process(struct plan *plan, u32 tid, struct error *error)
{
	struct monitor_request request = { .type = REQUEST_MAPS, .number = tid };
	struct monitor_reply reply;
	AUTO_BUFFER struct buffer text = {};
	AUTO_CLOSE int maps = -1;
	int r = channel_ask(plan->channel, &request, &reply, &maps);

	if (r == -ENOENT) /* it has exited meanwhile */
		return 0;
	if (r < 0)
		return error_set(error, r, "cannot read the mappings of process %u: %s%s", tid,
				 strerror(-r),
				 r == -EACCES ? "; thprofd needs CAP_SYS_PTRACE for that" : "");
	for (ssize_t got; (got = read(maps, buffer_reserve(&text, 64 * KIB), 64 * KIB)) > 0;)
		text.size += got;
	buffer_add_byte(&text, 0);

	request = (struct monitor_request){ .type = REQUEST_PROGRAM, .program.tid = tid };
	for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));)
		if (parse_mapping(line, &request.program) &&
		    (r = add_use(plan, &request, error)) < 0 && r != -ENOENT)
			return r;
	return 0;
}

const char *plan_caveat(const struct call_glob *glob)
{
	if (glob->matches_ifunc)
		return "names a function that cannot be counted: the loader chooses one of several versions of it; count those, by the names that a report shows";
	if (glob->matches_loop)
		return "names a function that cannot be counted: it starts with a loop, whose every turn would be a call; count its caller";
	if (glob->matches_split)
		return "names a function that the compiler split: calls from its own source file may be inlined, and so not be counted";
	return NULL;
}

int plan_check(const struct plan *plan, struct error *error)
{
	for (size_t i = 0; i < plan->globs.count; i++) {
		const struct call_glob *glob = &plan->globs.items[i];

		/* The loader's private strlen() is not what someone who names strlen means. */
		if (glob->matches && (!glob->matches_ifunc || strpbrk(glob->text, "*?[")))
			continue;
		if (plan_caveat(glob))
			return error_set(error, -ENOENT, "--count \"%.100s\" %s", glob->text,
					 plan_caveat(glob));
		return error_set(
			error, -ENOENT,
			"--count \"%.100s\" matches no function in the target or its libraries; a function that is inlined, or has no symbol, cannot be counted",
			glob->text);
	}
	if (plan->probes > MAX_PROBES)
		return error_set(
			error, -E2BIG,
			"--count matches %u functions and needs %zu probes, one for each function in each process; the limit is %d, so narrow it",
			plan->functions, plan->probes, MAX_PROBES);
	return 0;
}

void plan_release(struct plan *plan)
{
	for (size_t i = 0; i < plan->files.count; i++) {
		free(plan->files.items[i].path);
		closep(&plan->files.items[i].fd);
		call_sites_release(&plan->files.items[i].found);
	}
	for (size_t i = 0; i < plan->globs.count; i++)
		free(plan->globs.items[i].text);
	free(plan->files.items);
	free(plan->globs.items);
	free(plan->uses.items);
}
