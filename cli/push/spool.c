#include "cli/push/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "cli/sources/history/when.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

/* A file is TIME-SERVICE.spool: a line of JSON, and then the gzipped pprof. */
#define FOLDER "push-spool"
#define SUFFIX ".spool"
#define TIME_DIGITS 20
#define MEMBERS "{s:s, s:s, s:I, s:I, s:I, s:I, s:I, s:I}"

#define MAX_DISK_SIZE (128 * MIB)
#define BLOCK_SIZE (4 * KIB)

/* By default, Pyroscope refuses older profiles anyway. */
#define MIN_AGE_TO_DROP_NS (3600 * NS_PER_SEC)

static int is_spooled(const struct dirent *file)
{
	const char *name = file->d_name;

	return strspn(name, "0123456789") == TIME_DIGITS && name[TIME_DIGITS] == '-' &&
	       text_ends_with(name, SUFFIX);
}

static struct spooled *enter(struct spool *spool, const char *name, u64 size)
{
	int service_length = (int)(strlen(name) - TIME_DIGITS - strlen("-" SUFFIX));
	struct spooled entry = {
		.name = xasprintf("%s%c%.*s", name, '\0', service_length, name + TIME_DIGITS + 1),
		.from_ns = strtoull(name, NULL, 10),
		.disk_size = roundup(size + 1, BLOCK_SIZE),
	};

	entry.service = entry.name + strlen(name) + 1;
	spool->disk_size += entry.disk_size;
	VECTOR_PUSH(&spool->entries, entry);
	return &spool->entries.items[spool->entries.count - 1];
}

static int fail(const struct spool *spool, const char *verb, int error)
{
	return log_error(error, "cannot %s refused profiles in %s: %s", verb, spool->path,
			 strerror(-error));
}

int spool_open(struct spool *spool, const char *state_directory)
{
	AUTO_FREE struct dirent **files = NULL;

	spool->path = xasprintf("%s/" FOLDER, state_directory);
	spool->directory = open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (spool->directory < 0)
		return errno == ENOENT ? 0 : fail(spool, "list", -errno);

	int count = scandir(spool->path, &files, is_spooled, NULL);

	if (count < 0)
		return fail(spool, "list", -errno);
	for (int i = 0; i < count; i++) {
		struct stat status;

		if (fstatat(spool->directory, files[i]->d_name, &status, 0) == 0 &&
		    S_ISREG(status.st_mode))
			enter(spool, files[i]->d_name, status.st_size);
		free(files[i]);
	}
	return 0;
}

void spool_close(struct spool *spool)
{
	for (size_t i = 0; i < spool->entries.count; i++)
		free(spool->entries.items[i].name);
	free(spool->entries.items);
	free(spool->path);
	closep(&spool->directory);
}

static u64 checksum(const struct buffer *bytes)
{
	return crc32_z(0, bytes->data, bytes->size);
}

static bool parse(struct upload *upload)
{
	struct buffer *bytes = &upload->pprof;
	const u8 *end = bytes->size ? memchr(bytes->data, '\n', bytes->size) : NULL;
	AUTO_JSON json_t *header =
		end ? json_loadb((char *)bytes->data, end - bytes->data, 0, NULL) : NULL;
	json_int_t from, until, period, samples, size, crc;
	const char *service, *host;

	if (!header || json_unpack(header, MEMBERS, "service", &service, "host", &host, "from_ns",
				   &from, "until_ns", &until, "period_ns", &period, "samples",
				   &samples, "size", &size, "crc32", &crc) < 0)
		return false;
	buffer_drop(bytes, end + 1 - bytes->data);
	*upload = (struct upload){ xstrdup(service), xstrdup(host), from, until,
				   period,	     samples,	    size, *bytes };
	return checksum(bytes) == (u64)crc;
}

static int read_bytes(int directory, const struct spooled *entry, struct buffer *bytes)
{
	AUTO_CLOSE int fd = openat(directory, entry->name, O_RDONLY | O_CLOEXEC);
	size_t room = MIN(entry->disk_size, MAX_DISK_SIZE);
	ssize_t size = fd < 0 ? -1 : read(fd, buffer_reserve(bytes, room), room);

	if (size < 0)
		return -errno;
	bytes->size = size;
	return 0;
}

int spool_read(struct spool *spool, struct spooled *entry, struct upload *upload)
{
	int r = read_bytes(spool->directory, entry, &upload->pprof);

	if (r < 0 && r != -ENOENT)
		return fail(spool, "read", r);
	if (r == 0 && parse(upload))
		return 1;
	if (r == 0)
		log_warning("samples are missing: %s/%s is damaged, and is removed", spool->path,
			    entry->name);
	return spool_remove(spool, entry);
}

static void forget(struct spool *spool, struct spooled *entry)
{
	spool->disk_size -= entry->disk_size;
	free(TAKE_PTR(entry->name));
}

int spool_remove(struct spool *spool, struct spooled *entry)
{
	if (unlinkat(spool->directory, entry->name, 0) < 0 && errno != ENOENT)
		return fail(spool, "remove", -errno);
	forget(spool, entry);
	return 0;
}

static struct spooled *find_oldest(const struct spool *spool)
{
	struct spooled *oldest = NULL;

	for (size_t i = 0; i < spool->entries.count; i++) {
		struct spooled *entry = &spool->entries.items[i];

		if (entry->name && (!oldest || entry->from_ns < oldest->from_ns))
			oldest = entry;
	}
	return oldest;
}

static int drop_oldest(struct spool *spool, u64 *dropped)
{
	CLEANUP(upload_release) struct upload upload = {};
	struct spooled *oldest = find_oldest(spool);

	if (!oldest || oldest->from_ns + MIN_AGE_TO_DROP_NS > clock_ns(CLOCK_REALTIME))
		return log_error(
			-ENOSPC,
			"%s is at its limit of %llu MiB; nothing more is sent until the server takes some of it",
			spool->path, (u64)(MAX_DISK_SIZE / MIB));

	int r = spool_read(spool, oldest, &upload);

	if (r <= 0 || (r = spool_remove(spool, oldest)) < 0)
		return r;
	*dropped += upload.samples;
	log_warning("%llu samples of %s from %s are left out: %s is at its limit of %llu MiB",
		    upload.samples, upload.service, when_format(upload.from_ns).text, spool->path,
		    (u64)(MAX_DISK_SIZE / MIB));
	return 0;
}

/* Made anew each time, since to remove the folder is the way to give its profiles up. */
static int make_folder(struct spool *spool)
{
	if (mkdir(spool->path, 0700) < 0 && errno != EEXIST)
		return -errno;
	closep(&spool->directory);
	spool->directory = open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return spool->directory < 0 ? -errno : 0;
}

static void encode(const struct upload *upload, struct buffer *bytes)
{
	AUTO_FREE char *host = text_to_utf8(upload->host);
	AUTO_JSON json_t *header = allocated(json_pack(
		MEMBERS, "service", upload->service, "host", host, "from_ns",
		(json_int_t)upload->from_ns, "until_ns", (json_int_t)upload->until_ns, "period_ns",
		(json_int_t)upload->period_ns, "samples", (json_int_t)upload->samples, "size",
		(json_int_t)upload->plain_size, "crc32", (json_int_t)checksum(&upload->pprof)));
	AUTO_FREE char *line = allocated(json_dumps(header, 0));

	buffer_add(bytes, line, strlen(line));
	buffer_add_byte(bytes, '\n');
	buffer_add(bytes, upload->pprof.data, upload->pprof.size);
}

int spool_add(struct spool *spool, const struct upload *upload, struct spooled **entry,
	      u64 *dropped)
{
	AUTO_FREE char *name =
		xasprintf("%0*llu-%s" SUFFIX, TIME_DIGITS, upload->from_ns, upload->service);
	AUTO_BUFFER struct buffer bytes = {};
	int r = 0;

	encode(upload, &bytes);
	/* If push was killed before it saved the cursor, the same profile comes again. */
	for (size_t i = 0; i < spool->entries.count; i++)
		if (spool->entries.items[i].name && strcmp(spool->entries.items[i].name, name) == 0)
			forget(spool, &spool->entries.items[i]);
	while (r == 0 && spool->disk_size + bytes.size > MAX_DISK_SIZE)
		r = drop_oldest(spool, dropped);
	if (r < 0)
		return r;
	r = make_folder(spool)
		    ?: replace_file(spool->directory, name, "new", bytes.data, bytes.size);
	if (r < 0)
		return fail(spool, "keep", r);
	*entry = enter(spool, name, bytes.size);
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct spooled *a = left, *b = right;

	return COMPARE(a->due_ns, b->due_ns) ?: strcmp(a->name, b->name);
}

void spool_compact(struct spool *spool)
{
	size_t kept = 0;

	for (size_t i = 0; i < spool->entries.count; i++)
		if (spool->entries.items[i].name)
			spool->entries.items[kept++] = spool->entries.items[i];
	spool->entries.count = kept;
	VECTOR_SORT(&spool->entries, compare_entries);
}
