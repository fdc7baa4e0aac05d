/*
 * A hostile worker's requests. The monitor's side runs in a thread whose root is a tmpfs of made-up
 * files and processes, and can make neither BPF objects nor perf events.
 *
 * An input is a byte that chooses a sound request, a byte for the descriptors that go with it and
 * for where it is cut short, and then triples: a place in it, and bits to be flipped there.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "daemon/monitor/requests.h"
#include "lib/base/io.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Covered only in this process's own mount namespace. */
#define ROOT "/dev/shm"

#define PID 7
#define MAX_SENT_FDS 3

#define REQUIRE(condition)                                                                         \
	((condition)                                                                               \
		 ? (void)0                                                                         \
		 : (fprintf(stderr, "line %d: %s fails; %m\n", __LINE__, #condition), abort()))

/* The size of each file tells which it is. */
enum {
	SIZE_OF_PROGRAM = 1000,
	SIZE_OF_PRIVATE_PROGRAM,
	SIZE_OF_CORE,
	SIZE_OF_SECRET,
	SIZE_OF_MAP,
	SIZE_OF_MAPS,
};

#define FILE_REQUEST(file_size, reversed_path)                                                     \
	{                                                                                          \
		REQUEST_FILE, .file = {                                                            \
			.key.size = (file_size),                                                   \
			.start = 0x1000,                                                           \
			.end = 0x2000,                                                             \
			.pid = PID,                                                                \
			.tid = PID,                                                                \
			.path_size = sizeof(reversed_path),                                        \
			.rooted_size = sizeof(reversed_path),                                      \
			.path = { reversed_path },                                                 \
		}                                                                                  \
	}

static const struct {
	struct monitor_request request;
	bool gets_file;
} cases[] = {
	{ FILE_REQUEST(SIZE_OF_PROGRAM, "program"), true },
	{ FILE_REQUEST(SIZE_OF_SECRET, "secret"), false },
	{ FILE_REQUEST(0, "mem\0self\0proc"), false },
	{ { REQUEST_DEBUG_FILE, .debug_file = { PID, 0, -1, "/program" } }, true },
	{ { REQUEST_DEBUG_FILE, .debug_file = { 0, 0, -1, "/link" } }, true },
	{ { REQUEST_DEBUG_FILE, .debug_file = { PID, PID, -1, "/private" } }, false },
	{ { REQUEST_DEBUG_FILE, .debug_file = { PID, 0, 0, "/secret" } }, false },
	{ { REQUEST_DEBUG_FILE, .debug_file = { 0, 0, 0, "/proc/self/mem" } }, false },
	{ { REQUEST_PROGRAM, .program = { PID, 0x1000, 0x2000, "" } }, true },
	{ { REQUEST_PROGRAM, .program = { PID, 0, 0, "/../../program" } }, true },
	{ { REQUEST_PROGRAM, .program = { PID, 0x2000, 0x3000, "" } }, false },
	{ { REQUEST_PROGRAM, .program = { PID, 0, 0, "/core" } }, false },
	{ { REQUEST_PROGRAM, .program = { PID, 0, 0, "/fifo" } }, false },
	{ { REQUEST_PROGRAM, .program = { 0, 0, 0, "/proc/self/environ" } }, false },
	{ { REQUEST_PROGRAM, .program = { 0, 0, 0, "/proc/self/exe" } }, false },
	{ { REQUEST_PERF_MAP, .perf_map = { .pid = PID } }, true },
	{ { REQUEST_PERF_MAP, .perf_map = { .pid = PID + 1 } }, false },
	{ { REQUEST_PERF_MAP, .perf_map = { .pid = PID + 1, .source = PERF_MAP_PARENTS } }, true },
	{ { REQUEST_PERF_MAP, .perf_map = { .pid = PID + 1, .source = PERF_MAP_HELD } }, false },
	{ { REQUEST_MAPS, .number = PID }, true },
	{ { REQUEST_SEGMENT, .segment = { SEGMENT_CREATE, { .number = 1 } } }, true },
	{ { REQUEST_SEGMENT, .segment = { SEGMENT_READ, { .number = 1 } } }, true },
	{ { REQUEST_SEGMENT, .segment = { SEGMENT_REMOVE, { .number = 1 } } }, false },
	{ { REQUEST_SEGMENT, .segment.action = SEGMENT_LIST }, true },
	{ { REQUEST_PROBE, .probe = { PID, 200, 1 } }, false },
	{ { REQUEST_PROBES, .probes = { PID, 2, 1, { 200, 201 } } }, false },
	{ { REQUEST_CLOCK, .clock = { .rate = 99 } }, false },
	{ { REQUEST_ARENA, .arena = { 1, 1000 } }, false },
	{ { REQUEST_HOOK, .hook = { PROGRAMS_WALL, 1 } }, false },
	{ { REQUEST_FAULT_EVENT, .fault = { 1, true } }, false },
	{ { REQUEST_SELF_IPI, .number = 1 }, false },
	{ { REQUEST_PROGRAMS }, false },
};

static struct state state = STATE_INIT;
static int worker_end, program, secret;
static pthread_barrier_t turn;

/* In place of the one that asks BPF. */
int kernel_file_key(UNUSED const struct kernel *kernel, int fd, struct file_key *key)
{
	struct stat status;

	REQUIRE(fstat(fd, &status) == 0);
	*key = (struct file_key){ .size = status.st_size };
	return 0;
}

static void write_file(const char *path, mode_t mode, const void *data, size_t size, off_t length)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode);

	REQUIRE(fd >= 0 && write_all(fd, data, size) == 0 &&
		(!length || ftruncate(fd, length) == 0));
}

static void write_text(const char *path, const char *text)
{
	write_file(path, 0644, text, strlen(text), 0);
}

static void write_elf(const char *path, mode_t mode, u16 type, off_t length)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr code;
	} elf = {
		{ .e_ident = ELFMAG "\2",
		  .e_type = type,
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phnum = 1 },
		{ .p_type = PT_LOAD, .p_flags = PF_X, .p_offset = 128, .p_filesz = 128 },
	};

	write_file(path, mode, &elf, sizeof(elf), length);
}

static void enter_own_mounts(void)
{
	AUTO_FREE char *users = xasprintf("0 %u 1", geteuid()),
		       *groups = xasprintf("0 %u 1", getegid());

	if (unshare(CLONE_NEWNS) < 0) {
		REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
		write_text("/proc/self/setgroups", "deny");
		write_text("/proc/self/uid_map", users);
		write_text("/proc/self/gid_map", groups);
	}
	REQUIRE(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
	REQUIRE(mount("none", ROOT, "tmpfs", 0, "mode=755,size=16m,nr_inodes=256") == 0);
}

static void make_files(void)
{
	static const char *const folders[] = {
		ROOT "/proc",	ROOT "/proc/self", ROOT "/proc/7", ROOT "/proc/7/map_files",
		ROOT "/proc/8", ROOT "/proc/8/fd", ROOT "/tmp",
	};
	static const char *const links[][2] = {
		{ "/", ROOT "/proc/7/root" },
		{ "/", ROOT "/proc/8/root" },
		{ "/program", ROOT "/proc/7/map_files/1000-2000" },
		{ "/secret", ROOT "/proc/7/map_files/2000-3000" },
		{ "/program", ROOT "/link" },
		{ "/tmp/perf-7.map", ROOT "/proc/8/fd/3" },
		{ "/secret", ROOT "/tmp/perf-8.map" },
	};

	umask(022);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		REQUIRE(mkdir(folders[i], 0755) == 0);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		REQUIRE(symlink(links[i][0], links[i][1]) == 0);
	/* The only real process there is this one. */
	REQUIRE(mount("/proc/self", ROOT "/proc/self", NULL, MS_BIND, NULL) == 0);
	REQUIRE(mkfifo(ROOT "/fifo", 0666) == 0);
	write_elf(ROOT "/program", 0755, ET_DYN, SIZE_OF_PROGRAM);
	write_elf(ROOT "/private", 0750, ET_DYN, SIZE_OF_PRIVATE_PROGRAM);
	write_elf(ROOT "/core", 0644, ET_CORE, SIZE_OF_CORE);
	write_file(ROOT "/secret", 0644, "", 0, SIZE_OF_SECRET);
	write_file(ROOT "/tmp/perf-7.map", 0644, "", 0, SIZE_OF_MAP);
	write_file(ROOT "/proc/7/maps", 0644, "", 0, SIZE_OF_MAPS);
	write_text(ROOT "/proc/7/status", "Uid:\t0\t0\t0\t0\nNStgid:\t7\n");
	write_text(ROOT "/proc/8/status", "Uid:\t0\t0\t0\t0\nNStgid:\t8\n");
	/* The second is a fork of the first. */
	write_text(ROOT "/proc/7/stat",
		   "7 (a) R 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 5 6 7 0");
	write_text(ROOT "/proc/8/stat",
		   "8 (a) R 7 0 0 0 0 64 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 5 6 7 0");
	program = open(ROOT "/program", O_RDONLY | O_CLOEXEC);
	secret = open(ROOT "/secret", O_RDONLY | O_CLOEXEC);
}

static void forbid_kernel_objects(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EDOM), SCMP_SYS(bpf), 0) == 0);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EDOM), SCMP_SYS(perf_event_open), 0) == 0);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EDOM), SCMP_SYS(pidfd_open), 0) == 0);
	REQUIRE(seccomp_load(filter) == 0);
	seccomp_release(filter);
}

static void *be_monitor(void *channel)
{
	static const struct config config;
	static const struct kernel kernel;
	struct request_source source = { *(int *)channel, &config, &kernel, &state };

	REQUIRE(unshare(CLONE_FS) == 0 && chroot(ROOT) == 0 && chdir("/") == 0);
	REQUIRE(state_open(&state, "/state"));
	forbid_kernel_objects();
	for (;;) {
		pthread_barrier_wait(&turn);
		requests_answer(&source);
		pthread_barrier_wait(&turn);
	}
	return NULL;
}

static void send_request(const struct monitor_request *request, size_t size, int fd, size_t copies)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(MAX_SENT_FDS * sizeof(int))];
	} control = { .space = {} };
	struct iovec part = { (void *)request, size };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = copies ? CMSG_SPACE(copies * sizeof(fd)) : 0 };

	control.header.cmsg_len = CMSG_LEN(copies * sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	for (size_t i = 0; i < copies; i++)
		memcpy(CMSG_DATA(&control.header) + i * sizeof(fd), &fd, sizeof(fd));
	REQUIRE(TEMP_FAILURE_RETRY(sendmsg(worker_end, &message, 0)) == (ssize_t)size);
}

static void check_file(const struct monitor_request *request, const struct monitor_reply *reply,
		       int fd)
{
	bool is_read_only = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
	struct stat status;

	REQUIRE(fstat(fd, &status) == 0 && S_ISREG(status.st_mode));
	switch (request->type) {
	case REQUEST_SEGMENT:
		REQUIRE(request->segment.action == SEGMENT_LIST || status.st_size == 0);
		return;
	case REQUEST_PERF_MAP:
		REQUIRE(is_read_only && status.st_size == SIZE_OF_MAP);
		return;
	case REQUEST_MAPS:
		REQUIRE(is_read_only && status.st_size == SIZE_OF_MAPS);
		return;
	case REQUEST_DEBUG_FILE:
		REQUIRE(status.st_size == SIZE_OF_PROGRAM ||
			(reply->file.is_private && request->debug_file.owner == status.st_uid));
		break;
	default:
		REQUIRE(request->type == REQUEST_FILE || request->type == REQUEST_PROGRAM);
	}
	REQUIRE(is_read_only &&
		(status.st_size == SIZE_OF_PROGRAM || status.st_size == SIZE_OF_PRIVATE_PROGRAM));
}

/* EDOM says that the kernel was asked. */
static void check_probes(const struct monitor_request *request, int result, bool sent_program)
{
	if (request->type != REQUEST_PROBES || result != -EDOM)
		return;
	REQUIRE(sent_program);
	for (u32 i = 0; i < request->probes.count; i++)
		REQUIRE(request->probes.offsets[i] - 128 < 128);
}

/* A leak would take one of the lowest that are free. */
static int sum_of_free_fds(void)
{
	int fds[2 * MAX_SENT_FDS], sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		sum += fds[i] = dup(program);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
	return sum;
}

/* Returns whether it got a file. */
static bool ask(struct monitor_request request, size_t size, int file, size_t copies)
{
	struct monitor_reply reply = {};
	int before = sum_of_free_fds(), fd = -1;

	send_request(&request, size, file, copies);
	memset((char *)&request + size, 0, sizeof(request) - size);
	pthread_barrier_wait(&turn);
	pthread_barrier_wait(&turn);
	REQUIRE(!size ||
		channel_receive(worker_end, &reply, sizeof(reply), &fd, MSG_DONTWAIT) == 0);
	REQUIRE(reply.result <= 0 && memchr(reply.error.text, '\0', sizeof(reply.error.text)));
	check_probes(&request, reply.result, copies && file == program);

	bool got_file = fd >= 0;

	if (got_file)
		check_file(&request, &reply, fd);
	closep(&fd);
	REQUIRE(sum_of_free_fds() == before);
	return got_file;
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
	static int ends[2];
	pthread_t monitor;

	enter_own_mounts();
	make_files();
	REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
	worker_end = ends[1];
	pthread_barrier_init(&turn, NULL, 2);
	REQUIRE(pthread_create(&monitor, NULL, be_monitor, ends) == 0);
	/* One empty turn, after which the thread has opened all that it keeps. */
	send_request(&cases[0].request, 0, -1, 0);
	pthread_barrier_wait(&turn);
	pthread_barrier_wait(&turn);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		REQUIRE(ask(cases[i].request, sizeof(cases[i].request), program, 1) ==
			cases[i].gets_file);
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size < 2)
		return 0;

	struct monitor_request request = cases[data[0] % ARRAY_SIZE(cases)].request;
	size_t sent = data[1] & 8 ? data[1] / 16 * 4U : sizeof(request);

	/* Most places are among the first bytes, where the numbers are. */
	for (const u8 *flip = data + 2; flip + 3 <= data + size; flip += 3) {
		size_t place = flip[0] < 128 ? flip[0] : (flip[0] - 128U) << 8 | flip[1];

		((u8 *)&request)[place % sizeof(request)] ^= flip[2];
	}
	ask(request, sent, data[1] & 4 ? secret : program, data[1] & MAX_SENT_FDS);
	return 0;
}
