#include "daemon/sessions/growth.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "daemon/sessions/hook_set.h"

struct growth {
	volatile struct memory_state *state; /* shared with BPF */
	struct hook_set hooks;
};

struct growth *growth_new(struct memory_state *state, int cpus, int channel, int load_channel)
{
	struct growth *growth = xcalloc(1, sizeof(*growth));

	growth->state = state;
	for (u32 slot = 0; slot < MAX_MEMORY_SESSIONS; slot++)
		state->sessions[slot] = 0;
	growth->hooks = (struct hook_set){
		.programs = PROGRAMS_MEMORY,
		.hook_count = MEMORY_HOOKS,
		.cpus = cpus,
		.channel = channel,
		.load_channel = load_channel,
		.thread_pool = thread_pool_new("thprofd-memory"),
	};
	return growth;
}

void growth_free(struct growth *growth)
{
	if (!growth)
		return;
	hook_set_release(&growth->hooks);
	thread_pool_free(growth->hooks.thread_pool);
	free(growth);
}

bool growth_prepare(struct growth *growth)
{
	return hook_set_prepare(&growth->hooks);
}

void growth_handle_hotplug(struct growth *growth)
{
	hook_set_handle_hotplug(&growth->hooks);
}

/* The slot of a session, or for 0 a free one; MAX_MEMORY_SESSIONS if there is none. */
static u32 find_slot(const struct growth *growth, u32 session)
{
	u32 slot = 0;

	while (slot < MAX_MEMORY_SESSIONS && growth->state->sessions[slot] != session)
		slot++;
	return slot;
}

static bool is_in_use(const struct growth *growth)
{
	u32 sessions = 0;

	for (u32 slot = 0; slot < MAX_MEMORY_SESSIONS; slot++)
		sessions |= growth->state->sessions[slot];
	return sessions;
}

/* The iterator writes nothing, so the kernel pauses it with EAGAIN after a million tasks. */
static void scan(struct growth *growth, enum memory_scan what, u32 slot)
{
	if (slot == MAX_MEMORY_SESSIONS)
		return;

	AUTO_CLOSE int iterator = bpf_iter_create(hook_set_iterator(&growth->hooks));
	char byte;

	growth->state->scan = what;
	growth->state->scanned_slot = slot;
	while (read(iterator, &byte, 1) < 0 && (errno == EAGAIN || errno == EINTR))
		;
}

int growth_join(struct growth *growth, u32 session, struct error *error)
{
	u32 slot = find_slot(growth, 0);

	if (slot == MAX_MEMORY_SESSIONS)
		return error_set(
			error, -EBUSY,
			"thprofd is at its limit of %d memory recordings; wait for one to end",
			MAX_MEMORY_SESSIONS);

	int r = hook_set_attach(&growth->hooks, error);

	if (r < 0)
		return r;
	/* A worker that died has left what it knew, which is out of date. */
	if (!is_in_use(growth))
		scan(growth, MEMORY_SCAN_FORGET, 0);
	growth->state->generation++;
	growth->state->sessions[slot] = session;
	return 0;
}

void growth_begin(struct growth *growth, u32 session)
{
	scan(growth, MEMORY_SCAN_BEGIN, find_slot(growth, session));
}

void growth_end(struct growth *growth, u32 session)
{
	scan(growth, MEMORY_SCAN_END, find_slot(growth, session));
}

void growth_leave(struct growth *growth, u32 session)
{
	u32 slot = find_slot(growth, session);

	if (slot == MAX_MEMORY_SESSIONS)
		return;
	growth->state->sessions[slot] = 0;
	if (is_in_use(growth))
		return;
	hook_set_detach(&growth->hooks);
	scan(growth, MEMORY_SCAN_FORGET, 0);
	/* The machine may have pages for hugetlbfs by the next time, which takes another program.
	 */
	hook_set_unprepare(&growth->hooks);
}
