/*
 * A thread for each blocking call, which stays in it. It prints the name of each with the reason
 * that it waits for. Run it in a folder that it may write to.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

#define HOUR_S 3600

/* A stop interrupts many of the calls. Their results are of no interest. */
#define AGAIN(call)                                                                                \
	for (;;)                                                                                   \
	sink = (long)(call)

#define BLOCKER(name) FRAME void name##_blocker(void)

static volatile long sink;
static char bytes[1 << 16];
static pthread_mutex_t plain, robust, inheriting;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t main_thread;
static sigset_t awaited_signals;

static int valid(long fd)
{
	check(fd >= 0, "a blocker's set-up");
	return (int)fd;
}

static int pipe_end(int end)
{
	int ends[2];

	valid(pipe(ends));
	return ends[end];
}

static int socket_end(void)
{
	int ends[2];

	valid(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	return ends[0];
}

static struct timespec in_an_hour(void)
{
	return (struct timespec){ .tv_sec = time(NULL) + HOUR_S };
}

static void read_for_ever(long fd)
{
	AGAIN(read(valid(fd), bytes, sizeof(bytes)));
}

static void write_for_ever(long fd)
{
	AGAIN(write(valid(fd), bytes, sizeof(bytes)));
}

static int open_lock_file(void)
{
	return valid(open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600));
}

BLOCKER(mutex)
{
	AGAIN(pthread_mutex_lock(&plain));
}

BLOCKER(timed_mutex)
{
	struct timespec limit = in_an_hour();

	AGAIN(pthread_mutex_timedlock(&plain, &limit));
}

BLOCKER(robust_mutex)
{
	AGAIN(pthread_mutex_lock(&robust));
}

BLOCKER(pi_mutex)
{
	AGAIN(pthread_mutex_lock(&inheriting));
}

BLOCKER(read_lock)
{
	AGAIN(pthread_rwlock_rdlock(&written));
}

BLOCKER(write_lock)
{
	AGAIN(pthread_rwlock_wrlock(&written));
}

/* As a mutex of Rust's or Go's does in a program without symbols. */
BLOCKER(bare_mutex)
{
	int contended = 2;

	AGAIN(syscall(SYS_futex, &contended, FUTEX_WAIT_BITSET_PRIVATE, contended, NULL, NULL, ~0));
}

BLOCKER(flock)
{
	int fd = open_lock_file();

	valid(flock(open_lock_file(), LOCK_EX));
	AGAIN(flock(fd, LOCK_EX));
}

BLOCKER(fcntl)
{
	struct flock whole = { .l_type = F_WRLCK };
	int fd = open_lock_file();

	valid(fcntl(open_lock_file(), F_OFD_SETLK, &whole));
	AGAIN(fcntl(fd, F_OFD_SETLKW, &whole));
}

BLOCKER(condition)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	AGAIN(pthread_cond_wait(&condition, &mutex));
}

BLOCKER(timed_condition)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	struct timespec limit = in_an_hour();

	pthread_mutex_lock(&mutex);
	AGAIN(pthread_cond_timedwait(&condition, &mutex, &limit));
}

BLOCKER(semaphore)
{
	sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	AGAIN(sem_wait(&semaphore));
}

static void *pass_barrier(void *barrier)
{
	pthread_barrier_wait(barrier);
	return NULL;
}

/* In its second round, the futex of a barrier for two holds what that of a mutex would. */
BLOCKER(barrier)
{
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, 2);

	pthread_t partner = start_thread_at(pass_barrier, &barrier);

	pass_barrier(&barrier);
	pthread_join(partner, NULL);
	AGAIN(pthread_barrier_wait(&barrier));
}

BLOCKER(join)
{
	AGAIN(pthread_join(main_thread, NULL));
}

BLOCKER(park)
{
	int parked = -1;

	AGAIN(syscall(SYS_futex, &parked, FUTEX_WAIT_BITSET_PRIVATE, parked, NULL, NULL, ~0));
}

BLOCKER(semop)
{
	int set = valid(semget(IPC_PRIVATE, 1, 0600));

	AGAIN(semop(set, &(struct sembuf){ .sem_op = -1 }, 1));
}

BLOCKER(nanosleep)
{
	AGAIN(sleep(HOUR_S));
}

BLOCKER(pause)
{
	AGAIN(pause());
}

BLOCKER(sigwait)
{
	AGAIN(sigwaitinfo(&awaited_signals, NULL));
}

BLOCKER(signalfd)
{
	read_for_ever(signalfd(-1, &awaited_signals, 0));
}

BLOCKER(timerfd)
{
	read_for_ever(timerfd_create(CLOCK_MONOTONIC, 0));
}

BLOCKER(empty_select)
{
	AGAIN(select(0, NULL, NULL, NULL, &(struct timeval){ .tv_sec = HOUR_S }));
}

BLOCKER(poll)
{
	struct pollfd input = { .fd = pipe_end(0), .events = POLLIN };

	AGAIN(poll(&input, 1, HOUR_S * 1000));
}

BLOCKER(select)
{
	int fd = pipe_end(0);
	fd_set inputs = {};

	FD_SET(fd, &inputs);
	AGAIN(select(fd + 1, &inputs, NULL, NULL, NULL));
}

BLOCKER(epoll)
{
	int fd = valid(epoll_create1(0));

	AGAIN(epoll_wait(fd, &(struct epoll_event){}, 1, -1));
}

BLOCKER(io_uring)
{
	int fd = valid(syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){}));

	AGAIN(syscall(SYS_io_uring_enter, fd, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0));
}

BLOCKER(eventfd)
{
	read_for_ever(eventfd(0, 0));
}

BLOCKER(inotify)
{
	read_for_ever(inotify_init());
}

BLOCKER(terminal)
{
	read_for_ever(posix_openpt(O_RDWR | O_NOCTTY));
}

BLOCKER(pipe_read)
{
	read_for_ever(pipe_end(0));
}

BLOCKER(pipe_write)
{
	write_for_ever(pipe_end(1));
}

BLOCKER(fifo_open)
{
	valid(mkfifo("fifo", 0600));
	AGAIN(open("fifo", O_RDONLY | O_CLOEXEC));
}

BLOCKER(splice_pipe)
{
	int from = pipe_end(0), to = socket_end();

	AGAIN(splice(from, NULL, to, NULL, 1, 0));
}

BLOCKER(msgrcv)
{
	int queue = valid(msgget(IPC_PRIVATE, 0600));

	AGAIN(msgrcv(queue, bytes, 1, 0, 0));
}

BLOCKER(socket_read)
{
	read_for_ever(socket_end());
}

BLOCKER(socket_write)
{
	write_for_ever(socket_end());
}

BLOCKER(recv)
{
	int fd = socket_end();

	AGAIN(recv(fd, bytes, 1, 0));
}

BLOCKER(accept)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "listener" };
	int fd = valid(socket(AF_UNIX, SOCK_STREAM, 0));

	valid(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	valid(listen(fd, 1));
	AGAIN(accept(fd, NULL, NULL));
}

BLOCKER(sendfile)
{
	int from = valid(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)), to = socket_end();

	AGAIN(sendfile(to, from, &(off_t){ 0 }, sizeof(bytes)));
}

static int await_parents_end(void *unused __attribute__((unused)))
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pause();
}

static pid_t start_child(int flags)
{
	char *stack = malloc(sizeof(bytes));

	return valid(clone(await_parents_end, stack + sizeof(bytes), flags | SIGCHLD, NULL));
}

BLOCKER(waitpid)
{
	pid_t child = start_child(0);

	AGAIN(waitpid(child, NULL, 0));
}

BLOCKER(waitid)
{
	pid_t child = start_child(0);

	AGAIN(waitid(P_PID, child, &(siginfo_t){}, WEXITED));
}

BLOCKER(vfork)
{
	start_child(CLONE_VFORK);
}

#define ROW(name, reason)                                                                          \
	{                                                                                          \
		(#name), (reason), name##_blocker                                                  \
	}

static struct blocker {
	const char *name, *reason;
	void (*block)(void);
} blockers[] = {
	ROW(mutex, "lock"),
	ROW(timed_mutex, "lock"),
	ROW(robust_mutex, "lock"),
	ROW(pi_mutex, "lock"),
	ROW(read_lock, "lock"),
	ROW(write_lock, "lock"),
	ROW(bare_mutex, "lock"),
	ROW(flock, "lock"),
	ROW(fcntl, "lock"),
	ROW(condition, "condition"),
	ROW(timed_condition, "condition"),
	ROW(semaphore, "condition"),
	ROW(barrier, "condition"),
	ROW(join, "condition"),
	ROW(park, "condition"),
	ROW(semop, "condition"),
	ROW(nanosleep, "sleep"),
	ROW(pause, "sleep"),
	ROW(sigwait, "sleep"),
	ROW(signalfd, "sleep"),
	ROW(timerfd, "sleep"),
	ROW(empty_select, "sleep"),
	ROW(poll, "poll"),
	ROW(select, "poll"),
	ROW(epoll, "poll"),
	ROW(io_uring, "poll"),
	ROW(eventfd, "event"),
	ROW(inotify, "event"),
	ROW(terminal, "device"),
	ROW(pipe_read, "pipe"),
	ROW(pipe_write, "pipe"),
	ROW(fifo_open, "pipe"),
	ROW(splice_pipe, "pipe"),
	ROW(msgrcv, "pipe"),
	ROW(socket_read, "socket"),
	ROW(socket_write, "socket"),
	ROW(recv, "socket"),
	ROW(accept, "socket"),
	ROW(sendfile, "socket"),
	ROW(waitpid, "child"),
	ROW(waitid, "child"),
	ROW(vfork, "child"),
};

static void *run_blocker(void *argument)
{
	const struct blocker *blocker = argument;

	prctl(PR_SET_NAME, blocker->name);
	blocker->block();
	return NULL;
}

static void hold(pthread_mutex_t *mutex, int robustness, int protocol)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, robustness);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutex_lock(mutex);
}

/* A kernel or a container may forbid it. */
static int has_io_uring(void)
{
	return syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){}) >= 0;
}

int main(void)
{
	/* System V objects would outlive the process. */
	valid(unshare(CLONE_NEWIPC));
	main_thread = pthread_self();
	sigaddset(&awaited_signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &awaited_signals, NULL);
	hold(&plain, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
	hold(&robust, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
	hold(&inheriting, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
	pthread_rwlock_wrlock(&written);
	for (size_t i = 0; i < sizeof(blockers) / sizeof(*blockers); i++) {
		if (blockers[i].block == io_uring_blocker && !has_io_uring())
			continue;
		printf("%s %s\n", blockers[i].name, blockers[i].reason);
		start_thread_at(run_blocker, &blockers[i]);
	}
	puts("ready");
	fflush(stdout);
	AGAIN(pause());
}
