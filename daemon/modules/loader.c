#include "daemon/modules/loader.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "daemon/modules/debug_lookup.h"
#include "daemon/monitor/open_files.h"
#include "lib/profile/profile.h"

TAILQ_HEAD(job_queue, load_job);

struct loader_thread {
	struct loader *loader;
	pthread_t thread;
	int channel;
};

struct loader {
	struct quarantine *quarantine;
	struct arenas *arenas;
	pthread_mutex_t lock;
	pthread_cond_t work;
	struct job_queue waiting, finished;
	bool stopping, trim_wanted;
	int finished_fd;
	struct loader_thread threads[LOADER_THREADS];
	int thread_count;
};

static bool is_unchanged(const struct load_job *job)
{
	struct file_version now;

	return job->fd < 0 || (file_version_of(job->fd, &now) == 0 &&
			       memcmp(&now, &job->version, sizeof(now)) == 0);
}

static void load(struct loader_thread *self, struct load_job *job)
{
	int number = (int)(self - self->loader->threads);
	bool is_safe = quarantine_enter(self->loader->quarantine, number, &job->file);
	struct elf_file *file = !is_safe      ? NULL
				: job->fd < 0 ? vdso_open()
					      : elf_file_from_fd(job->fd);
	char path[PATH_MAX];
	/* Someone who runs their own program may keep its symbols private. */
	struct debug_lookup lookup = { self->channel, job->file.tid, job->file.parent_pid,
				       job->file.uid == job->owner ? job->owner : (u32)-1, false };
	struct debug_finder finder = { path, debug_lookup_open, &lookup };

	file_event_path(&job->file, job->file.rooted_size, path);
	job->binary = binary_read(file, &finder);
	elf_file_free(file);
	quarantine_leave(self->loader->quarantine, number);
	if (!is_unchanged(job)) {
		binary_free(job->binary);
		job->binary = binary_read(NULL, NULL);
	}
	closep(&job->fd);
	if (job->is_private || lookup.found_private) {
		job->binary->flags |= MODULE_PRIVATE;
		job->binary->owner = OWNER(job->owner);
	}
	if (arenas_store(self->loader->arenas, self->channel, &job->binary->unwind, &job->table) <
	    0)
		job->binary->flags |= MODULE_NO_UNWIND;
	table_builder_release(&job->binary->unwind);
}

static struct load_job *take_first(struct job_queue *queue)
{
	struct load_job *job = TAILQ_FIRST(queue);

	if (job)
		TAILQ_REMOVE(queue, job, link);
	return job;
}

static void *work(void *context)
{
	struct loader_thread *self = context;
	struct loader *loader = self->loader;

	/* Reading a binary takes long, and samples can wait for it. This is for the thread alone.
	 */
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
	pthread_mutex_lock(&loader->lock);
	while (!loader->stopping) {
		struct load_job *job = take_first(&loader->waiting);

		if (!job && !loader->trim_wanted) {
			pthread_cond_wait(&loader->work, &loader->lock);
			continue;
		}
		if (!job)
			loader->trim_wanted = false;
		pthread_mutex_unlock(&loader->lock);
		if (job) {
			load(self, job);
		} else {
			arenas_trim(loader->arenas, self->channel);
			malloc_trim(0);
		}
		pthread_mutex_lock(&loader->lock);
		if (job) {
			TAILQ_INSERT_TAIL(&loader->finished, job, link);
			eventfd_write(loader->finished_fd, 1);
		}
	}
	pthread_mutex_unlock(&loader->lock);
	return NULL;
}

struct loader *loader_new(struct arenas *arenas, const int *channels, struct quarantine *quarantine)
{
	struct loader *loader = xcalloc(1, sizeof(*loader));

	loader->arenas = arenas;
	loader->quarantine = quarantine;
	pthread_mutex_init(&loader->lock, NULL);
	pthread_cond_init(&loader->work, NULL);
	TAILQ_INIT(&loader->waiting);
	TAILQ_INIT(&loader->finished);
	loader->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	int error = loader->finished_fd < 0 ? errno : 0;

	while (!error && loader->thread_count < LOADER_THREADS) {
		struct loader_thread *thread = &loader->threads[loader->thread_count];

		*thread = (struct loader_thread){ .loader = loader,
						  .channel = channels[loader->thread_count] };
		error = pthread_create(&thread->thread, NULL, work, thread);
		if (!error) {
			pthread_setname_np(thread->thread, "thprofd-loader");
			loader->thread_count++;
		}
	}
	if (!error)
		return loader;
	log_info("cannot start a thread to read binaries: %s", strerror(error));
	loader_free(loader);
	return NULL;
}

void load_job_free(struct load_job *job)
{
	closep(&job->fd);
	binary_free(job->binary);
	free(job);
}

void loader_free(struct loader *loader)
{
	if (!loader)
		return;
	pthread_mutex_lock(&loader->lock);
	loader->stopping = true;
	pthread_cond_broadcast(&loader->work);
	pthread_mutex_unlock(&loader->lock);
	for (int i = 0; i < loader->thread_count; i++)
		pthread_join(loader->threads[i].thread, NULL);

	TAILQ_CONCAT(&loader->finished, &loader->waiting, link);
	for (struct load_job *job = TAILQ_FIRST(&loader->finished), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		load_job_free(job);
	}
	closep(&loader->finished_fd);
	free(loader);
}

void loader_submit(struct loader *loader, struct load_job *job)
{
	pthread_mutex_lock(&loader->lock);
	TAILQ_INSERT_TAIL(&loader->waiting, job, link);
	pthread_cond_signal(&loader->work);
	pthread_mutex_unlock(&loader->lock);
}

void loader_trim(struct loader *loader)
{
	pthread_mutex_lock(&loader->lock);
	loader->trim_wanted = true;
	pthread_cond_signal(&loader->work);
	pthread_mutex_unlock(&loader->lock);
}

int loader_fd(const struct loader *loader)
{
	return loader->finished_fd;
}

struct load_job *loader_take(struct loader *loader)
{
	eventfd_t count;

	pthread_mutex_lock(&loader->lock);

	struct load_job *job = take_first(&loader->finished);

	if (!job)
		eventfd_read(loader->finished_fd, &count);
	pthread_mutex_unlock(&loader->lock);
	return job;
}
