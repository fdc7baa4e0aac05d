#include <string.h>

#include "daemon/runtimes/hotspot/hotspot.h"
#include "lib/base/text.h"

#define LOCKS "java.util.concurrent.locks."

/* A pinned virtual thread has so many frames between a park and the lock that it parks for. */
#define PARKING_FRAMES 6

/* Globs of the VM's functions in which a Java thread waits for a safepoint's end, or for memory. */
static const char *const safepoint_functions[] = {
	"SafepointSynchronize::block*",
	"SafepointSynchronize::handle_polling_page_exception*",
	"SafepointMechanism::*",
	"VMThread::execute*",
	"VMThread::wait_until_executed*",
	"Handshake::execute*",
	"GCLocker::*",
	"GC_locker::*",
	"*::mem_allocate*",
	"*::allocate_new_tlab*",
	"*::attempt_allocation*",
	"JVM_GC",
	NULL,
};

static const char *const lock_functions[] = {
	"ObjectMonitor::enter*",
	"InstanceKlass::initialize*",
	NULL,
};

static const char *name_of(const struct profile *profile, u32 stack)
{
	return profile_string(profile,
			      profile_function(profile, stack_function(profile, stack))->name);
}

/* Latches and semaphores are built on the same queue as locks, but acquire it shared. */
static enum wait_reason use_of_park(const struct profile *profile, u32 stack)
{
	bool is_lock = false;

	for (int i = 0;
	     stack && i < PARKING_FRAMES && !text_starts_with(name_of(profile, stack), LOCKS);
	     i++) {
		if (text_starts_with(name_of(profile, stack), "java.lang.VirtualThread.sleep"))
			return WAIT_SLEEP;
		stack = profile_stack(profile, stack)->parent;
	}
	for (; stack && text_starts_with(name_of(profile, stack), LOCKS);
	     stack = profile_stack(profile, stack)->parent) {
		const char *name = name_of(profile, stack) + strlen(LOCKS);

		if (strstr(name, "$Condition"))
			break;
		if (text_starts_with(name, "AbstractQueued"))
			is_lock = !strstr(name, "Shared");
		else if (!text_starts_with(name, "LockSupport"))
			return WAIT_LOCK;
	}
	return is_lock ? WAIT_LOCK : WAIT_CONDITION;
}

enum wait_reason hotspot_futex_use(const struct profile *profile, u32 stack, enum wait_reason use)
{
	bool is_at_safepoint = false;

	for (; profile_function(profile, stack_function(profile, stack))->kind != FUNCTION_JAVA;
	     stack = profile_stack(profile, stack)->parent) {
		/* A thread that waits for a monitor may have to wait for a safepoint as well. */
		if (text_matches_any(name_of(profile, stack), lock_functions))
			return WAIT_LOCK;
		is_at_safepoint |= text_matches_any(name_of(profile, stack), safepoint_functions);
	}

	const char *method = name_of(profile, stack);

	if (is_at_safepoint)
		return WAIT_SAFEPOINT;
	if (text_starts_with(method, "java.lang.Thread.sleep"))
		return WAIT_SLEEP;
	if (text_starts_with(method, "java.lang.Object.wait"))
		return WAIT_CONDITION;
	if (text_ends_with(method, ".misc.Unsafe.park"))
		return use_of_park(profile, stack);
	return use;
}
