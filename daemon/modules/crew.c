#include "daemon/modules/crew.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"

/* The most threads that work for: */
#define MAX_PER_USER_AND_DEVICE 2
#define MAX_PER_ORDINARY_USER 3
#define MAX_PER_DEVICE (CREW_SIZE / 2)
#define MAX_FOR_ORDINARY_USERS (CREW_SIZE - 3)

/* A large file takes long too, but it takes CPU time all the while. */
#define STILL_CHECKS_TO_HANG 2

#define END_TIMEOUT_SECONDS 5

TAILQ_HEAD(chore_queue, chore);

struct member {
	struct crew *crew;
	pthread_t thread;
	pthread_cond_t work;
	int channel;
	struct chore *chore; /* or NULL while it is free */
	u64 cpu_ns;	     /* at the last check */
	u32 still_checks;
};

struct crew {
	pthread_mutex_t lock;
	struct chore_queue waiting, finished;
	bool stopping;
	int finished_fd;
	sd_event_source *reader;
	struct member members[CREW_SIZE];
	int size;
};

static bool is_hung(const struct member *member)
{
	return member->still_checks >= STILL_CHECKS_TO_HANG;
}

/* Whether a chore may run beside those under way, or beside those of them that hang. */
static bool has_room(const struct crew *crew, const struct chore *chore, bool only_hung)
{
	int all = 0, of_both = 0, of_user = 0, of_device = 0, ordinary = 0;

	for (const struct member *member = crew->members; member < crew->members + CREW_SIZE;
	     member++) {
		const struct chore *other = member->chore;

		if (!other || (only_hung && !is_hung(member)))
			continue;
		all++;
		of_both += other->user == chore->user && other->device == chore->device;
		of_user += other->user == chore->user;
		of_device += other->device == chore->device;
		ordinary += other->user != 0;
	}
	return all < CREW_SIZE && of_both < MAX_PER_USER_AND_DEVICE && of_device < MAX_PER_DEVICE &&
	       (!chore->user ||
		(of_user < MAX_PER_ORDINARY_USER && ordinary < MAX_FOR_ORDINARY_USERS));
}

/* The first free thread is taken, so that the others' stacks and heaps stay untouched. */
static void assign(struct crew *crew, struct chore *chore)
{
	struct member *member = crew->members;

	while (member->chore)
		member++;
	TAILQ_REMOVE(&crew->waiting, chore, link);
	member->chore = chore;
	member->cpu_ns = 0;
	pthread_cond_signal(&member->work);
}

static void assign_waiting(struct crew *crew)
{
	const struct chore *refused = NULL;

	for (struct chore *chore = TAILQ_FIRST(&crew->waiting), *next; chore; chore = next) {
		next = TAILQ_NEXT(chore, link);
		if (refused && refused->user == chore->user && refused->device == chore->device)
			continue;
		if (has_room(crew, chore, false))
			assign(crew, chore);
		else
			refused = chore;
	}
}

static void *serve(void *context)
{
	struct member *self = context;
	struct crew *crew = self->crew;

	pthread_mutex_lock(&crew->lock);
	while (self->chore || !crew->stopping) {
		if (!self->chore) {
			pthread_cond_wait(&self->work, &crew->lock);
			continue;
		}
		pthread_mutex_unlock(&crew->lock);
		self->chore->run(self->chore, (int)(self - crew->members), self->channel);
		pthread_mutex_lock(&crew->lock);
		TAILQ_INSERT_TAIL(&crew->finished, self->chore, link);
		self->chore = NULL;
		self->still_checks = 0;
		eventfd_write(crew->finished_fd, 1);
		if (!crew->stopping)
			assign_waiting(crew);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

static void finish_all(struct chore_queue *chores, bool have_run)
{
	for (struct chore *chore = TAILQ_FIRST(chores), *next; chore; chore = next) {
		next = TAILQ_NEXT(chore, link);
		chore->finish(chore, have_run);
	}
}

static int on_finished(UNUSED sd_event_source *source, int fd, UNUSED u32 events, void *context)
{
	struct chore_queue finished = TAILQ_HEAD_INITIALIZER(finished);
	struct crew *crew = context;
	eventfd_t count;

	pthread_mutex_lock(&crew->lock);
	eventfd_read(fd, &count);
	TAILQ_CONCAT(&finished, &crew->finished, link);
	pthread_mutex_unlock(&crew->lock);
	finish_all(&finished, true);
	return 0;
}

struct crew *crew_new(sd_event *loop, const char *name, const int *channels)
{
	struct crew *crew = xcalloc(1, sizeof(*crew));

	pthread_mutex_init(&crew->lock, NULL);
	TAILQ_INIT(&crew->waiting);
	TAILQ_INIT(&crew->finished);
	crew->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	int error = crew->finished_fd < 0 ? errno : 0;

	while (!error && crew->size < CREW_SIZE) {
		struct member *member = &crew->members[crew->size];

		member->crew = crew;
		member->channel = channels[crew->size];
		pthread_cond_init(&member->work, NULL);
		error = pthread_create(&member->thread, NULL, serve, member);
		if (!error) {
			pthread_setname_np(member->thread, name);
			crew->size++;
		}
	}
	if (error) {
		log_info("cannot start a thread to read binaries: %s", strerror(error));
		crew_free(crew);
		return NULL;
	}
	crew->reader = reader_new(loop, crew->finished_fd, on_finished, crew);
	return crew;
}

void crew_free(struct crew *crew)
{
	if (!crew)
		return;

	/* ThreadSanitizer does not know the join that takes another clock. */
	struct timespec deadline = { .tv_sec = (time_t)(clock_ns(CLOCK_REALTIME) / NS_PER_SEC) +
					       END_TIMEOUT_SECONDS };

	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	for (int i = 0; i < crew->size; i++)
		pthread_cond_signal(&crew->members[i].work);
	pthread_mutex_unlock(&crew->lock);
	for (int i = 0; i < crew->size; i++) {
		if (pthread_timedjoin_np(crew->members[i].thread, NULL, &deadline) == 0)
			continue;
		/* That thread would still use what is about to be freed. */
		log_info("a binary is still being read; ending without it");
		_exit(EXIT_SUCCESS);
	}
	finish_all(&crew->finished, true);
	finish_all(&crew->waiting, false);
	sd_event_source_disable_unref(crew->reader);
	closep(&crew->finished_fd);
	free(crew);
}

void crew_submit(struct crew *crew, struct chore *chore, bool is_urgent)
{
	pthread_mutex_lock(&crew->lock);
	if (is_urgent)
		TAILQ_INSERT_HEAD(&crew->waiting, chore, link);
	else
		TAILQ_INSERT_TAIL(&crew->waiting, chore, link);
	if (has_room(crew, chore, false))
		assign(crew, chore);
	pthread_mutex_unlock(&crew->lock);
}

bool crew_has_backlog(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);

	bool has_backlog = !TAILQ_EMPTY(&crew->waiting);

	pthread_mutex_unlock(&crew->lock);
	return has_backlog;
}

/* Returns whether it has only now turned out to hang. */
static bool check_member(struct member *member)
{
	clockid_t clock;

	if (!member->chore || is_hung(member) || pthread_getcpuclockid(member->thread, &clock) != 0)
		return false;

	u64 cpu_ns = clock_ns(clock);

	member->still_checks = cpu_ns == member->cpu_ns ? member->still_checks + 1 : 0;
	member->cpu_ns = cpu_ns;
	return is_hung(member);
}

void crew_check(struct crew *crew)
{
	struct chore_queue cancelled = TAILQ_HEAD_INITIALIZER(cancelled);
	struct chore *hung[CREW_SIZE];
	int count = 0;

	pthread_mutex_lock(&crew->lock);
	for (int i = 0; i < CREW_SIZE; i++)
		if (check_member(&crew->members[i]) && crew->members[i].chore->hangs)
			hung[count++] = crew->members[i].chore;
	for (struct chore *chore = TAILQ_FIRST(&crew->waiting), *next; chore; chore = next) {
		next = TAILQ_NEXT(chore, link);
		if (!chore->hangs || has_room(crew, chore, true))
			continue;
		TAILQ_REMOVE(&crew->waiting, chore, link);
		TAILQ_INSERT_TAIL(&cancelled, chore, link);
	}
	pthread_mutex_unlock(&crew->lock);
	for (int i = 0; i < count; i++)
		hung[i]->hangs(hung[i]);
	finish_all(&cancelled, false);
}
