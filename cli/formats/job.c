/* Runs a format into one file, or into a file for each group. */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/formats/formats.h"
#include "cli/print/output.h"
#include "cli/view/names.h"
#include "lib/base/log.h"

#define MAX_FILE_STEM 160

struct export_files {
	const char *folder, *extension; /* no folder for one file */
	struct output output;
	struct string_pool stems;
	size_t next;
	int result;
};

/* A group's label as a file name that is safe anywhere and not yet among `taken`. */
static char *file_stem(const char *label, struct string_pool *taken)
{
	char stem[MAX_FILE_STEM + 1];
	size_t length = 0;

	for (; *label && length < MAX_FILE_STEM; label++) {
		if (isalnum((u8)*label) || *label == '_')
			stem[length++] = *label;
		else if (length && stem[length - 1] != '-')
			stem[length++] = '-';
	}
	length -= length && stem[length - 1] == '-';
	stem[length] = '\0';

	char *name = xstrdup(length ? stem : "unnamed");
	size_t count = taken->strings.count;

	/* No stem has a dot, and no two groups the same number. */
	if (string_pool_intern(taken, name, strlen(name)) < count) {
		free(name);
		name = xasprintf("%s.%zu", length ? stem : "unnamed", count + 1);
		string_pool_intern(taken, name, strlen(name));
	}
	return name;
}

static int open_group_file(struct export_job *job)
{
	struct export_files *files = job->files;
	AUTO_FREE char *label = group_label(job->view, job->groups);
	AUTO_FREE char *stem = file_stem(label, &files->stems);
	AUTO_FREE char *path = xasprintf("%s/%s.%s", files->folder, stem, files->extension);
	int r = output_open(&files->output, path, false);

	job->out = files->output.file;
	return r;
}

bool export_next_file(struct export_job *job)
{
	struct export_files *files = job->files;

	if (!files->folder)
		return files->next++ == 0;
	files->result = output_commit(&files->output);
	output_release(&files->output);
	job->group_count = 1;
	while (files->result == 0 && files->next < job->view->groups.count) {
		job->groups = &job->view->groups.items[files->next++];
		if (job->groups->cell_count) {
			files->result = open_group_file(job);
			return files->result == 0;
		}
	}
	return false;
}

int export_run(const struct format *format, struct export_job *job, const char *path,
	       bool is_folder)
{
	struct export_files files = { .folder = is_folder ? path : NULL,
				      .extension = format->extension };
	int r = format->check ? format->check(job->view) : 0;

	if (r < 0)
		return r;
	if (!is_folder)
		files.result = output_open(&files.output, path, format->flags & FORMAT_BINARY);
	else if (mkdir(path, 0777) < 0 && errno != EEXIST)
		return log_error(-errno, "cannot create %s: %s; choose another place with -o", path,
				 strerror(errno));
	if (files.result == 0) {
		job->out = files.output.file;
		job->groups = job->view->groups.items;
		job->group_count = job->view->groups.count;
		job->files = &files;
		format->write(job);
		job->files = NULL;
	}
	if (files.result == 0)
		files.result = output_commit(&files.output);
	output_release(&files.output);
	string_pool_release(&files.stems);
	return files.result;
}
