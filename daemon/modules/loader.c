#include "daemon/modules/loader.h"

#include "daemon/runtimes/table.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/ipc/file_path.h"
#include "daemon/base/thread_pool.h"
#include "daemon/modules/fair_share.h"
#include "lib/base/budget.h"
#include "lib/profile/profile.h"

/* By its size on disk, so that holes and compression gain a file nothing. */
#define ALLOWANCE_PER_BYTE 2

#define STOP_TIMEOUT_SECONDS 5

/* Files must be opened while their processes live, so the openers never wait for a read. */
struct loader {
	struct quarantine *quarantine;
	struct arenas *arenas;
	struct quota *quota;
	struct loader_client client;
	const int *channels;
	struct thread_pool *openers, *readers;
	bool stopping, is_trimming, trims_again;
};

struct file_job {
	struct job base;
	struct loader *loader;
	struct file_event file;
	bool is_given_up; /* the client has been told that it failed */
	bool previews;	  /* it only tells the runtime, and is then run again */
	struct runtime_file runtime;
	struct opened_file opened;
	struct binary *binary;
	struct stored_table table;
	struct budget budget;
	struct debug_lookup *lookup;
	bool has_news;
	u32 payer;
	u64 allowance, borrowed;
	enum shortage shortage;
};

static struct file_job *new_job(struct loader *loader, const struct file_event *file,
				struct job base)
{
	struct file_job *job = xcalloc(1, sizeof(*job));

	*job = (struct file_job){ .base = base, .loader = loader, .file = *file, .opened.fd = -1 };
	job->base.group = fair_share_group(file->uid, file->key.device);
	return job;
}

static bool is_awaited(const struct file_job *job)
{
	return !job->is_given_up && !job->loader->stopping;
}

static void give_up(struct file_job *job)
{
	char path[PATH_MAX];

	job->is_given_up = true;
	file_event_path(&job->file, job->file.path_size, path);
	log_warning("a file system does not answer, so %s, run by the user %u, gets no names", path,
		    job->file.uid);
}

static void run_close(struct job *base)
{
	closep(&((struct file_job *)base)->opened.fd);
}

static void finish_close(struct job *base, UNUSED bool has_run)
{
	AUTO_FREE struct file_job *job = (struct file_job *)base;

	closep(&job->opened.fd);
}

void loader_close(struct loader *loader, const struct file_event *file, int fd)
{
	if (fd < 0 || loader->stopping) {
		closep(&fd);
		return;
	}

	struct file_job *job =
		new_job(loader, file, (struct job){ .run = run_close, .finish = finish_close });

	job->opened.fd = fd;
	thread_pool_submit(loader->openers, &job->base);
}

static void run_open(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	struct monitor_request request = { .type = REQUEST_FILE, .file = job->file };
	struct monitor_reply reply;
	int channel = job->loader->channels[CHANNEL_OPENERS + base->thread];
	int r = channel_ask_for_foreign(channel, &request, &reply, &job->opened.fd);

	job->opened.is_no_binary = r == -ENOEXEC;
	if (r == 0)
		job->opened.facts = reply.file;
}

static void finish_open(struct job *base, UNUSED bool has_run)
{
	AUTO_FREE struct file_job *job = (struct file_job *)base;
	const struct loader_client *client = &job->loader->client;

	if (is_awaited(job))
		client->opened(client->context, job->file.id, job->opened);
	else
		loader_close(job->loader, &job->file, job->opened.fd);
}

static void on_open_hangs(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	const struct loader_client *client = &job->loader->client;

	give_up(job);
	client->opened(client->context, job->file.id, (struct opened_file){ .fd = -1 });
}

void loader_open(struct loader *loader, const struct file_event *file, bool is_urgent)
{
	struct job base = { .run = run_open, .finish = finish_open, .hangs = on_open_hangs };
	struct file_job *job = new_job(loader, file, base);

	if (is_urgent)
		thread_pool_submit_first(loader->openers, &job->base);
	else
		thread_pool_submit(loader->openers, &job->base);
}

static bool is_unchanged(const struct opened_file *opened)
{
	struct file_version now;

	return opened->fd < 0 || (file_version_of(opened->fd, &now) == 0 &&
				  memcmp(&now, &opened->facts.version, sizeof(now)) == 0);
}

/* Reading a binary takes long, and samples can wait for it. This is for the thread alone. */
static void give_up_priority(void)
{
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
}

static u64 allowance_of(int fd)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return 0;
	return MIN((u64)status.st_blocks * S_BLKSIZE, (u64)status.st_size) * ALLOWANCE_PER_BYTE;
}

static int open_debug_file_of(void *context, const char *path, bool own_root)
{
	struct file_job *job = context;
	int fd = debug_lookup_open(job->lookup, path, own_root);

	job->allowance = MAX(job->allowance, allowance_of(fd));
	return fd;
}

static void parse(struct file_job *job, int thread, int channel)
{
	const struct file_facts *facts = &job->opened.facts;
	bool is_safe = quarantine_enter(job->loader->quarantine, thread, &job->file);
	struct elf_file *file = !is_safe	     ? NULL
				: job->opened.fd < 0 ? vdso_open()
						     : elf_file_first_image(job->opened.fd);
	char path[PATH_MAX];
	struct debug_finder finder = { path, open_debug_file_of, job };

	job->lookup = xcalloc(1, sizeof(*job->lookup));
	*job->lookup = (struct debug_lookup){
		.channel = channel,
		.tid = job->file.tid,
		.parent_pid = job->file.parent_pid,
		/* Someone who runs their own program may keep its symbols private. */
		.owner = job->file.uid == facts->owner ? facts->owner : (u32)-1,
	};
	file_event_path(&job->file, job->file.rooted_size, path);
	job->binary = binary_read(file, &finder, &runtime_hooks);
	elf_file_free(file);
	quarantine_leave(job->loader->quarantine, thread);
	budget_allows(table_builder_cells(&job->binary->unwind) * sizeof(union unwind_cell));
	if (job->budget.refused || !is_unchanged(&job->opened)) {
		binary_free(job->binary);
		job->binary = binary_unreadable();
	}
	if (facts->is_private || job->lookup->found_private) {
		job->binary->flags |= MODULE_PRIVATE;
		job->binary->owner = OWNER(facts->owner);
	}
	if ((job->binary->flags & (MODULE_STRIPPED | MODULE_UNREADABLE)) != MODULE_STRIPPED ||
	    !job->lookup->places.count)
		debug_lookup_free(TAKE_PTR(job->lookup));
}

static void preview(struct file_job *job, int thread)
{
	struct elf_file *file = quarantine_enter(job->loader->quarantine, thread, &job->file)
					? elf_file_first_image(job->opened.fd)
					: NULL;

	job->runtime = runtime_in_file(file);
	elf_file_free(file);
	quarantine_leave(job->loader->quarantine, thread);
}

static bool extend_budget(struct budget *budget, size_t bytes)
{
	struct file_job *job = (void *)((char *)budget - offsetof(struct file_job, budget));
	struct quota *quota = job->loader->quota;
	u64 loan = MIN(bytes, job->allowance - job->borrowed);

	/* The quota's own allocations are not the binary's. */
	budget_set(NULL);
	if (loan && !quota_borrow(quota, job->payer, loan))
		loan = 0;

	bool has_room =
		loan == bytes || quota_reserve(quota, job->payer, bytes - loan, &job->shortage);

	if (has_room)
		job->borrowed += loan;
	else
		quota_repay(quota, job->payer, loan);
	budget_set(budget);
	return has_room;
}

static void run_read(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	int channel = job->loader->channels[CHANNEL_READERS + base->thread];

	give_up_priority();
	job->allowance = allowance_of(job->opened.fd);
	job->budget.extend = extend_budget;
	budget_set(&job->budget);
	if (job->previews)
		preview(job, base->thread);
	else
		parse(job, base->thread, channel);
	budget_set(NULL);
	if (job->previews)
		return;
	closep(&job->opened.fd);
	if (arenas_store(job->loader->arenas, channel, &job->binary->unwind, &job->table) < 0)
		job->binary->flags |= MODULE_NO_UNWIND;
	table_builder_release(&job->binary->unwind);
}

static void submit_read(struct loader *loader, const struct file_event *file,
			struct opened_file opened, u32 payer, bool previews);

static void finish_read(struct job *base, UNUSED bool has_run)
{
	AUTO_FREE struct file_job *job = (struct file_job *)base;
	struct loader *loader = job->loader;

	quota_unreserve(loader->quota, job->payer, job->budget.granted - job->borrowed);
	quota_repay(loader->quota, job->payer, job->borrowed);
	if (job->previews && is_awaited(job)) {
		loader->client.recognised(loader->client.context, job->file.id, &job->runtime);
		return submit_read(loader, &job->file, job->opened, job->payer, false);
	}
	loader_close(loader, &job->file, job->opened.fd);
	if (is_awaited(job)) {
		loader->client.read(loader->client.context, job->file.id,
				    (struct read_file){ job->binary, job->table,
							job->budget.refused, job->shortage,
							job->allowance, job->lookup });
	} else {
		debug_lookup_free(job->lookup);
		binary_free(job->binary);
		arenas_remove(loader->arenas, &job->table);
	}
	loader_trim(loader);
}

static void on_read_hangs(struct job *base)
{
	struct file_job *job = (struct file_job *)base;
	const struct loader_client *client = &job->loader->client;

	give_up(job);
	client->read(client->context, job->file.id, (struct read_file){});
}

static void submit_read(struct loader *loader, const struct file_event *file,
			struct opened_file opened, u32 payer, bool previews)
{
	struct job base = { .run = run_read, .finish = finish_read, .hangs = on_read_hangs };
	struct file_job *job = new_job(loader, file, base);

	job->opened = opened;
	job->payer = payer;
	job->previews = previews;
	thread_pool_submit(loader->readers, &job->base);
}

void loader_read(struct loader *loader, const struct file_event *file, struct opened_file opened,
		 u32 payer)
{
	submit_read(loader, file, opened, payer, file->is_awaited);
}

static void run_recheck(struct job *base)
{
	struct file_job *job = (struct file_job *)base;

	give_up_priority();
	job->lookup->channel = job->loader->channels[CHANNEL_READERS + base->thread];
	job->has_news = debug_lookup_has_news(job->lookup);
}

static void finish_recheck(struct job *base, UNUSED bool has_run)
{
	AUTO_FREE struct file_job *job = (struct file_job *)base;
	const struct loader_client *client = &job->loader->client;

	if (is_awaited(job))
		client->rechecked(client->context, job->file.id, job->lookup, job->has_news);
	else
		debug_lookup_free(job->lookup);
}

/* Nothing waits for the answer, and the place is not tried again. */
static void on_recheck_hangs(struct job *base)
{
	((struct file_job *)base)->is_given_up = true;
}

void loader_recheck(struct loader *loader, const struct file_event *file,
		    struct debug_lookup *lookup)
{
	struct job base = { .run = run_recheck,
			    .finish = finish_recheck,
			    .hangs = on_recheck_hangs };
	struct file_job *job = new_job(loader, file, base);

	job->lookup = lookup;
	thread_pool_submit(loader->readers, &job->base);
}

static void run_trim(struct job *base)
{
	const struct loader *loader = ((struct file_job *)base)->loader;

	give_up_priority();
	arenas_trim(loader->arenas, loader->channels[CHANNEL_READERS + base->thread]);
	malloc_trim(0);
}

static void finish_trim(struct job *base, UNUSED bool has_run)
{
	AUTO_FREE struct file_job *job = (struct file_job *)base;

	job->loader->is_trimming = false;
	if (job->loader->trims_again)
		loader_trim(job->loader);
}

void loader_trim(struct loader *loader)
{
	struct job base = { .run = run_trim, .finish = finish_trim };

	loader->trims_again = loader->is_trimming;
	if (loader->stopping || loader->is_trimming || thread_pool_has_backlog(loader->readers))
		return;
	loader->is_trimming = true;
	thread_pool_submit(loader->readers, &new_job(loader, &(struct file_event){}, base)->base);
}

void loader_check(struct loader *loader)
{
	thread_pool_check(loader->openers);
	thread_pool_check(loader->readers);
}

static struct thread_pool *start_pool(sd_event *loop, const char *name)
{
	_Static_assert(LOADER_THREADS <= MAX_POOL_THREADS, "a pool has room for them");
	return thread_pool_start(&(struct thread_pool_options){
		.name = name,
		.threads = LOADER_THREADS,
		.loop = loop,
		.admits = fair_share_admits,
		.stop_timeout_seconds = STOP_TIMEOUT_SECONDS,
	});
}

struct loader *loader_new(sd_event *loop, struct arenas *arenas, struct quota *quota,
			  const int *channels, struct quarantine *quarantine,
			  const struct loader_client *client)
{
	struct loader *loader = xcalloc(1, sizeof(*loader));

	*loader = (struct loader){ .quarantine = quarantine,
				   .arenas = arenas,
				   .quota = quota,
				   .client = *client,
				   .channels = channels };
	loader->openers = start_pool(loop, "thprofd-opener");
	if (loader->openers)
		loader->readers = start_pool(loop, "thprofd-loader");
	if (loader->readers)
		return loader;
	loader_free(loader);
	return NULL;
}

void loader_free(struct loader *loader)
{
	if (!loader)
		return;
	loader->stopping = true;
	thread_pool_free(loader->readers);
	thread_pool_free(loader->openers);
	free(loader);
}
