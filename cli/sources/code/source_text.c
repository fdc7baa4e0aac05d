#include "cli/sources/code/source_text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* libiberty has it, but Debian leaves out its header. */
void *md5_buffer(const char *buffer, size_t size, void *result);

void source_text_free(struct source_text *text)
{
	if (!text)
		return;
	text_input_release(&text->input);
	free(text->starts.items);
	free(text);
}

/* A carriage return alone ends a line only in a file that has no other line ends. */
static void split_lines(struct source_text *text)
{
	char *data = text_input_data(&text->input);
	const char *separator = strchr(data, '\n') ? "\n" : "\r";

	for (char *rest = data; rest && *rest;) {
		char *line = strsep(&rest, separator);
		size_t length = strlen(line);

		if (length && line[length - 1] == '\r')
			line[length - 1] = '\0';
		VECTOR_PUSH(&text->starts, line - data);
	}
}

static int read_text(struct source_text *text, int fd, struct error *error)
{
	struct stat status;
	u32 md5[MD5_SIZE / sizeof(u32)];

	if (fstat(fd, &status) < 0)
		return error_set(error, -errno, "%s", strerror(errno));
	if ((u64)status.st_size > SOURCE_MAX_SIZE)
		return error_set(error, -EFBIG, "it has more than %llu MiB", SOURCE_MAX_SIZE / MIB);
	/* So are the files of /proc, some of which never end. */
	if (!status.st_size)
		return error_set(error, -ENODATA, "it is empty");

	AUTO_FREE char *bytes = xcalloc(status.st_size, 1);
	ssize_t size = pread(fd, bytes, status.st_size, 0);

	if (size < 0)
		return error_set(error, -errno, "%s", strerror(errno));
	memcpy(text->md5, md5_buffer(bytes, size, md5), MD5_SIZE);
	text->modified_ns = status.st_mtim.tv_sec * NS_PER_SEC + status.st_mtim.tv_nsec;

	int r = text_input_open(&text->input, -1, (const u8 *)bytes, size, error);

	if (r < 0)
		return r;
	if (strlen(text_input_data(&text->input)) != text_input_left(&text->input))
		return error_set(error, -EILSEQ, "it is not text");
	split_lines(text);
	return 0;
}

struct source_text *source_text_read(int fd, struct error *error)
{
	CLEANUP(source_text_freep) struct source_text *text = xcalloc(1, sizeof(*text));

	return read_text(text, fd, error) < 0 ? NULL : TAKE_PTR(text);
}
