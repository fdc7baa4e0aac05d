#include "daemon/monitor/file_checks.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#define CONFIGFS_MAGIC 0x62656570
#define MAX_SEGMENTS 256

/* Their files pass for regular ones, but show memory and secrets, and a read may have effects. */
static bool is_kernel_interface(int fd)
{
	static const u32 types[] = {
		PROC_SUPER_MAGIC, SYSFS_MAGIC,	      DEBUGFS_MAGIC,	   TRACEFS_MAGIC,
		SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,
		EFIVARFS_MAGIC,	  PSTOREFS_MAGIC,     CONFIGFS_MAGIC,	   SELINUX_MAGIC,
		SMACK_MAGIC,	  NSFS_MAGIC,	      BINFMTFS_MAGIC,
	};
	struct statfs status;

	/* None of them refuses this call. */
	if (fstatfs(fd, &status) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((u32)status.f_type == types[i])
			return true;
	return false;
}

/* Opening a FIFO would block and a device may act, so a path is first only looked up. */
int open_if_regular(int found)
{
	AUTO_CLOSE int handle = found;
	struct stat status;
	char path[64];

	if (handle < 0 || fstat(handle, &status) < 0)
		return -ENOENT;
	if (!S_ISREG(status.st_mode) || is_kernel_interface(handle))
		return -EBADFD;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

bool is_binary(int fd)
{
	Elf32_Ehdr header; /* as far as it is used, that of either class */

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type != ET_CORE;
}

int open_if_binary(int found)
{
	AUTO_CLOSE int fd = open_if_regular(found);

	return fd < 0 || is_binary(fd) ? take_fd(&fd) : -ENOEXEC;
}

/* Returns how many it has read, with only their type, flags and place in the file. */
static size_t read_segments(int fd, Elf64_Phdr segments[MAX_SEGMENTS])
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	Elf32_Phdr narrow[MAX_SEGMENTS];
	ssize_t got;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return 0;
	if (header.wide.e_ident[EI_CLASS] != ELFCLASS32) {
		got = pread(fd, segments,
			    MIN(header.wide.e_phnum, MAX_SEGMENTS) * sizeof(*segments),
			    (off_t)header.wide.e_phoff);
		return MAX(got, 0) / sizeof(*segments);
	}
	got = pread(fd, narrow, MIN(header.narrow.e_phnum, MAX_SEGMENTS) * sizeof(*narrow),
		    header.narrow.e_phoff);

	size_t count = MAX(got, 0) / sizeof(*narrow);

	for (size_t i = 0; i < count; i++)
		segments[i] = (Elf64_Phdr){ .p_type = narrow[i].p_type,
					    .p_flags = narrow[i].p_flags,
					    .p_offset = narrow[i].p_offset,
					    .p_filesz = narrow[i].p_filesz };
	return count;
}

static bool holds_code(const Elf64_Phdr *segment, u64 offset)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
	       offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz;
}

bool is_code_at(int fd, const u64 *offsets, size_t count)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t segment_count = is_binary(fd) ? read_segments(fd, segments) : 0;

	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		while (at < segment_count && !holds_code(&segments[at], offsets[i]))
			at++;
		if (at == segment_count)
			return false;
	}
	return segment_count;
}
