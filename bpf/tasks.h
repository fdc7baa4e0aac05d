/* Who a task is, and whether a session wants it. */
#pragma once

#include "bpf/owner.h"
#include "bpf/shared/name_pattern.h"
#include "bpf/ring.h"
#include "bpf/units.h"

/* A copy of the kernel's struct upid. */
struct id_in_namespace {
	__u32 number;
	__u64 namespace;
};

/* Linux 6.1 lets only a number with bounds be added to a pointer. Namespaces nest 32 deep. */
INLINE struct upid *own_upid(struct pid *pid)
{
	__u64 offset = namespace_level * sizeof(struct id_in_namespace);

	OPAQUE(offset);
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) + (offset & 0xfff);
}

/*
 * The number of a struct pid in the daemon's namespace, or 0 if it has none there.
 * bpf_get_ns_current_pid_tgid() would miss the tasks of child namespaces.
 */
INLINE __u32 visible_id(struct pid *pid, __u32 level)
{
	struct id_in_namespace upid;

	if (level < namespace_level || bpf_probe_read_kernel(&upid, sizeof(upid), own_upid(pid)) ||
	    upid.namespace != namespace_address)
		return 0;
	return upid.number;
}

INLINE __u32 visible_id_of(struct task_struct *task)
{
	struct pid *pid = task->thread_pid;

	return pid ? visible_id(pid, pid->level) : 0;
}

INLINE bool same_name(const char *a, const char *b)
{
	return ((__u64 *)a)[0] == ((__u64 *)b)[0] && ((__u64 *)a)[1] == ((__u64 *)b)[1];
}

/* The bits of a word up to its first NUL, or all of them. */
INLINE __u64 bits_before_nul(__u64 word)
{
	__u64 nuls = (word - 0x0101010101010101) & ~word & 0x8080808080808080;

	return nuls ^ (nuls - 1);
}

/* The kernel may leave the tail of a longer name after the NUL. */
INLINE void read_name(char *name, struct task_struct *task)
{
	const __u64 *comm = (__u64 *)task->comm;
	__u64 head = comm[0], tail = comm[1] << 8 >> 8;

	head &= bits_before_nul(head);
	((__u64 *)name)[0] = head;
	((__u64 *)name)[1] = head >> 56 ? tail & bits_before_nul(tail) : 0;
}

INLINE void read_process_name(char *name, struct task_struct *leader)
{
	struct task_struct *parent = leader->real_parent;
	char inherited[TASK_NAME_SIZE] __attribute__((aligned(8)));

	read_name(name, leader);
	if (!(leader->flags & PF_FORKNOEXEC) || parent->pid == parent->tgid)
		return;
	/* Forked by a worker, a process starts out with that worker's name. */
	read_name(inherited, parent);
	if (same_name(name, inherited))
		read_name(name, parent->group_leader);
}

/* The id of a task's process in the daemon's PID namespace, or 0. */
INLINE __u32 visible_pid_of(struct task_struct *task)
{
	if (!namespace_level)
		return namespace_address ? task->tgid : 0;
	return visible_id_of(task->group_leader);
}

/* Like identify_task(), given its visible_pid_of(). The idle task has the ids 0. */
INLINE bool identify_thread(struct task_struct *task, struct task_id *id, __u32 pid)
{
	id->start_ns = task->start_time;
	id->process_start_ns = task->group_leader->start_time;
	id->pid = pid;
	if (!namespace_level) {
		id->tid = task->pid;
		return namespace_address != 0;
	}
	id->tid = task->pid == task->tgid || !pid ? pid : visible_id_of(task);
	return id->tid;
}

/* Fills in the ids, but not the names; false for a task outside the daemon's PID namespace. */
INLINE bool identify_task(struct task_struct *task, struct task_id *id)
{
	return identify_thread(task, id, visible_pid_of(task));
}

#define ROOT_CGROUP_ID 1

/* The task's cgroup for the pids controller, which every container engine uses; or NULL. */
INLINE struct cgroup *pids_cgroup(const bool probed, struct css_set *set)
{
	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, pids_cgrp_id))
		return NULL;

	__u64 index = bpf_core_enum_value(enum cgroup_subsys_id, pids_cgrp_id);
	void *slot = (void *)set + bpf_core_field_offset(struct css_set, subsys) + index * 8;
	struct cgroup_subsys_state *state = (void *)word_at(probed, slot);

	return MEMBER(probed, state, cgroup);
}

/* That of version 2. For a task in its root, that of version 1 if there is one. */
INLINE __u64 cgroup_id_of(const bool probed, struct task_struct *task)
{
	struct css_set *set = MEMBER(probed, task, cgroups);
	struct cgroup *cgroup = MEMBER(probed, set, dfl_cgrp);
	struct kernfs_node *node = MEMBER(probed, cgroup, kn);
	__u64 id = MEMBER(probed, node, id);

	if (id != ROOT_CGROUP_ID || !(cgroup = pids_cgroup(probed, set)))
		return id;
	node = MEMBER(probed, cgroup, kn);
	id = MEMBER(probed, node, id);
	return id > ROOT_CGROUP_ID ? id ^ CGROUP_V1_TAG : ROOT_CGROUP_ID;
}

INLINE void name_task(struct task_struct *task, struct task_id *id)
{
	read_name(id->name, task);
	read_process_name(id->process, task->group_leader);
	id->owner = owner_of(task);
	id->cgroup = cgroup_id_of(false, task);
}

GLOBAL int within_cgroup(__u64 css_set, __u64 wanted)
{
	struct css_set *set = (struct css_set *)css_set;
	struct cgroup *cgroup = BPF_CORE_READ(set, dfl_cgrp);

	if (wanted & CGROUP_V1_BIT) {
		cgroup = pids_cgroup(true, set);
		wanted ^= CGROUP_V1_TAG;
	}
	for (int i = 0; i < MAX_CGROUP_DEPTH && cgroup; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == wanted)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

GLOBAL int process_name_matches(const struct name_pattern *pattern, const struct task_id *id)
{
	return pattern && id && name_pattern_matches(pattern, id->process);
}

/* The session with this id, or NULL if it has ended. */
INLINE struct session_state *find_session(__u32 id)
{
	struct session_state *session = &sessions[id % MAX_SESSIONS];

	if (!id || session->id != id)
		session = NULL;
	OPAQUE(session);
	return session;
}

INLINE __u32 *role_of(const bool probed, const struct session_state *session,
		      struct task_struct *task)
{
	struct task_struct *leader = MEMBER(probed, task, group_leader);
	struct target_key key = { session->key, MEMBER(probed, task, tgid),
				  MEMBER(probed, leader, start_time) };

	return bpf_map_lookup_elem(&targets, &key);
}

INLINE __u32 *process_role(const struct session_state *session, struct task_struct *task)
{
	return role_of(false, session, task);
}

/* A task that is `probed` must have its names in `id`. Any other may get them. */
INLINE bool is_target(const bool probed, const struct session_state *session,
		      struct task_struct *task, struct task_id *id)
{
	if (session->kind == TARGET_ALL)
		return true;
	if (session->kind == TARGET_CGROUP)
		return within_cgroup((__u64)BPF_CORE_READ(task, cgroups), session->cgroup);
	if (session->kind == TARGET_UNIT)
		return within_unit(session->key, (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
	if (session->kind == TARGET_NAME) {
		if (!probed)
			read_process_name(id->process, task->group_leader);
		return process_name_matches(&session->pattern, id);
	}
	if (session->kind == TARGET_THREADS) {
		struct target_key key = { session->key, MEMBER(probed, task, pid),
					  MEMBER(probed, task, start_time) };

		return bpf_map_lookup_elem(&targets, &key);
	}

	__u32 *role = role_of(probed, session, task);

	if (!role || *role != ROLE_LAUNCHED)
		return role && *role == ROLE_MEMBER;

	struct task_struct *leader = MEMBER(probed, task, group_leader);

	return !(MEMBER(probed, leader, flags) & PF_FORKNOEXEC);
}

INLINE bool viewer_may_see(const struct session_state *session, __u32 owner)
{
	return !session->viewer || session->viewer == owner;
}

/* Whether the session wants a task that identify_task() has accepted. May fill in its names. */
INLINE bool session_wants(const struct session_state *session, struct task_struct *task,
			  struct task_id *id)
{
	return is_target(false, session, task, id) &&
	       (!session->viewer || viewer_may_see(session, owner_of(task)));
}

/* A global function takes no pointer to a kernel object, but may have its address as a number. */
INLINE __u64 address_of(struct task_struct *task)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), &task);
	return address;
}

GLOBAL int is_target_at(__u32 session_id, __u64 task, struct task_id *id)
{
	const struct session_state *session = find_session(session_id);

	return session && id && is_target(true, session, (struct task_struct *)task, id);
}

/* session_wants() after name_task(). It is slower, but adds little for the verifier. */
INLINE bool session_wants_named(const struct session_state *session, struct task_struct *task,
				struct task_id *id)
{
	return viewer_may_see(session, id->owner) &&
	       is_target_at(session->id, address_of(task), id);
}

/* name_task() for the current task, so that a program that needs it twice is verified once. */
GLOBAL int name_own_task(struct task_id *id)
{
	if (id)
		name_task(bpf_get_current_task_btf(), id);
	return 0;
}
