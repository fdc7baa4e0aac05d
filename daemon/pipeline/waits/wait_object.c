#include "daemon/pipeline/waits/wait_object.h"

#include <sys/syscall.h>

#include "lib/base/demangle.h"
#include "lib/base/text.h"

/* A variable up to this size is one lock, whichever of its words is awaited. */
#define LARGEST_LOCK 64

/* The readers and writers of glibc's rwlock wait on the two words from here. */
#define RWLOCK_FUTEXES 8

static char *futex_name(const struct modules *modules, const struct sample_event *sample,
			struct wait_context context)
{
	const struct awaited_lock *lock = &sample->wall.lock;
	const struct module *module = lock->file ? modules_find(modules, lock->file) : NULL;
	const struct binary *binary =
		module && module->state == MODULE_READY ? module->binary : NULL;
	u64 back = context.lock_type == LOCK_RWLOCK ? lock->address % sizeof(u64) + RWLOCK_FUTEXES
						    : 0,
	    within;
	const struct symbol *variable = NULL;

	if (binary &&
	    (!binary->owner || !sample->task.owner || binary->owner == sample->task.owner))
		variable = variables_find(&binary->variables, lock->offset - back, &within);
	if (!variable || !variable->name)
		return xasprintf("0x%llx", lock->address - back);

	AUTO_FREE char *name = demangle(symbol_name(&binary->variables.table, variable));

	return variable->size > LARGEST_LOCK && within ? xasprintf("%s+0x%llx", name, within)
						       : TAKE_PTR(name);
}

/* Its object's class without the package, and an address that tells it from others of that class.
 */
static char *java_lock_name(const struct awaited_lock *lock)
{
	AUTO_FREE char *class = xasprintf("%.*s", LOCK_NAME_SIZE, lock->name);

	return xasprintf("%s@0x%llx", text_basename(class), lock->address);
}

char *awaited_lock_name(const struct modules *modules, const struct sample_event *sample,
			struct wait_context context)
{
	const struct awaited_lock *lock = &sample->wall.lock;

	if (context.lock_type == LOCK_MMAP)
		return xstrdup("mmap_lock");
	if (lock->java)
		return java_lock_name(lock);
	if (lock->name[0])
		return xasprintf("%.*s", LOCK_NAME_SIZE, lock->name);
	return lock->address ? futex_name(modules, sample, context) : NULL;
}

bool has_true_holder(const struct sample_event *sample, struct wait_context context)
{
	const struct wall_part *wait = &sample->wall;

	/* A thread may be the last to have held the GIL, but only a deadlock waits for itself. */
	if (wait->holder.tid == sample->task.tid &&
	    (wait->end != WAIT_GOES_ON || wait->lock.holder_source != HOLDER_OF_MUTEX))
		return false;
	switch (wait->lock.holder_source) {
	case HOLDER_CERTAIN:
		return true;
	case HOLDER_OF_MUTEX:
		return context.lock_type == LOCK_MUTEX;
	case HOLDER_OF_RWLOCK:
		return context.lock_type == LOCK_RWLOCK;
	case HOLDER_OF_MMAP_LOCK:
		return context.lock_type == LOCK_MMAP;
	default:
		return false;
	}
}

static bool sends(const struct wait_site *site)
{
	switch (site->syscall) {
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
		return true;
	default:
		return site->flags & SITE_POLLS_OUTPUT;
	}
}

enum wait_direction wait_direction_of(const struct wait_site *site, enum wait_reason reason)
{
	if (site->flags & SITE_32_BIT ||
	    (reason != WAIT_SOCKET && reason != WAIT_PIPE && reason != WAIT_POLL))
		return DIRECTION_NONE;
	if (sends(site))
		return DIRECTION_SEND;
	if (site->flags & SITE_LISTENING)
		return DIRECTION_ACCEPT;
	if (site->flags & SITE_ACCEPTED)
		return DIRECTION_REQUEST;
	return site->flags & SITE_CONNECTED || site->syscall == SYS_connect ? DIRECTION_REPLY
									    : DIRECTION_NONE;
}
