#include "cli/view/activity.h"

#include <math.h>

static void add_member(struct activity *activity, const struct profile_thread *thread, double load)
{
	if (!activity->threads || load > activity->most_load) {
		activity->most_load = load;
		activity->busiest_tid = thread->tid;
	}
	activity->least_load = activity->threads ? MIN(activity->least_load, load) : load;
	activity->pid = !activity->threads || activity->pid == thread->pid ? thread->pid : 0;
	activity->load += load;
	activity->threads++;
}

/* The kernel's accounting is by thread, so such groups have only their samples. */
static struct activity *measure_by_attribute(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct activity *groups = xcalloc(view->groups.count, sizeof(*groups));
	struct member {
		u32 group, thread;
		double load;
	} * member;
	AUTO_POOL struct pool members = POOL_KEYED(struct member, load);

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		u32 group = sample_group(view, sample);

		split_add(&groups[group].split, profile, sample);
		member = pool_get(&members, (u32[]){ group, view->threads[sample->thread].latest });
		if (sample_state(profile, sample) == STATE_RUNNING)
			member->load += view_cost(view, sample_weight(sample));
	}
	for (u32 id = 0; id < members.count; id++) {
		member = pool_at(&members, id);
		add_member(&groups[member->group], profile_thread(profile, member->thread),
			   member->load);
	}
	return groups;
}

/* The kernel's accounting of a real thread. */
struct account {
	bool is_known;
	u32 group; /* of the last reading */
	double cpu_ns, runqueue_ns, voluntary, involuntary;
	double running_ns; /* by its samples */
};

static struct account *read_accounts(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct account *accounts = xcalloc(profile->threads.count, sizeof(*accounts));

	for (size_t i = 0; i < profile->usage.count; i++) {
		const struct profile_usage *usage = &profile->usage.items[i];
		const struct view_thread *thread = &view->threads[usage->thread];
		struct account *account = &accounts[thread->latest];

		if (!thread->selected)
			continue;
		account->is_known = true;
		account->group = thread->group;
		account->cpu_ns += (double)usage->cpu_ns;
		account->runqueue_ns += (double)usage->runqueue_ns;
		account->voluntary += (double)usage->voluntary_switches;
		account->involuntary += (double)usage->involuntary_switches;
	}
	for (u32 id = 0; id < profile->threads.count; id++)
		accounts[view->threads[id].latest].running_ns += view->threads[id].running_ns;
	return accounts;
}

/* A real thread in one group. */
struct membership {
	u32 group, thread;
	double running_ns, load;
};

/* A renamed thread may be in several groups. They share its account by their samples. */
static void add_account(struct activity *activity, struct membership *member,
			const struct account *account)
{
	double share = account->running_ns > 0 ? member->running_ns / account->running_ns
					       : member->group == account->group;

	member->load = round(share * account->cpu_ns);
	activity->has_usage = true;
	activity->cpu_ns += member->load;
	activity->runqueue_ns += round(share * account->runqueue_ns);
	activity->voluntary += round(share * account->voluntary);
	activity->involuntary += round(share * account->involuntary);
}

/* What the samples of one program's processes show beyond the kernel's accounts, in a group. */
struct surplus {
	u32 process, group;
	double ns;
};

/* Its processes that ended before they were sampled or their titles were read. */
struct unseen {
	u32 process, zero;
	double cpu_ns, surplus_ns;
	struct activity moved;
};

static void move_usage(struct activity *to, const struct activity *from, double share)
{
	to->cpu_ns += round(share * from->cpu_ns);
	to->runqueue_ns += round(share * from->runqueue_ns);
	to->voluntary += round(share * from->voluntary);
	to->involuntary += round(share * from->involuntary);
}

static bool is_unseen(const struct view *view, const struct account *accounts, u32 thread)
{
	return accounts[thread].running_ns <= 0 && !view->threads[thread].main_title;
}

/*
 * Of processes that live for about a period, those that a sample hits stand for the others too, and
 * only they have titles. So the others' accounts go where the samples exceed the accounts.
 */
static void share_out_unseen(const struct view *view, const struct pool *members,
			     const struct account *accounts, struct activity *groups)
{
	AUTO_POOL struct pool surpluses = POOL_KEYED(struct surplus, ns);
	AUTO_POOL struct pool programs = POOL_KEYED(struct unseen, cpu_ns);

	for (u32 id = 0; id < members->count; id++) {
		const struct membership *member = pool_at(members, id);
		u32 process = profile_thread(view->profile, member->thread)->process;
		struct unseen *unseen = pool_get(&programs, (u32[]){ process, 0 });
		struct surplus *surplus = pool_get(&surpluses, (u32[]){ process, member->group });

		if (is_unseen(view, accounts, member->thread))
			unseen->cpu_ns += member->load;
		else if (accounts[member->thread].is_known)
			surplus->ns += member->running_ns - member->load;
	}
	for (u32 id = 0; id < surpluses.count; id++) {
		const struct surplus *surplus = pool_at(&surpluses, id);
		struct unseen *unseen = pool_get(&programs, (u32[]){ surplus->process, 0 });

		unseen->surplus_ns += MAX(surplus->ns, 0);
	}
	for (u32 id = 0; id < members->count; id++) {
		struct membership member = *(struct membership *)pool_at(members, id);
		u32 process = profile_thread(view->profile, member.thread)->process;
		struct unseen *unseen = pool_get(&programs, (u32[]){ process, 0 });
		struct activity own = {};

		if (!is_unseen(view, accounts, member.thread) || unseen->cpu_ns <= 0)
			continue;

		double share = MIN(unseen->surplus_ns / unseen->cpu_ns, 1);

		add_account(&own, &member, &accounts[member.thread]);
		move_usage(&groups[member.group], &own, -share);
		move_usage(&unseen->moved, &own, share);
	}
	for (u32 id = 0; id < surpluses.count; id++) {
		const struct surplus *surplus = pool_at(&surpluses, id);
		const struct unseen *unseen = pool_get(&programs, (u32[]){ surplus->process, 0 });

		if (surplus->ns > 0)
			move_usage(&groups[surplus->group], &unseen->moved,
				   surplus->ns / unseen->surplus_ns);
	}
}

static bool groups_by_title(const struct view *view)
{
	return view->title_labels.count && view->grouping != GROUP_THREAD &&
	       view->grouping != GROUP_UNIT;
}

static struct activity *measure_by_thread(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct activity *groups = xcalloc(view->groups.count, sizeof(*groups));
	AUTO_FREE struct account *accounts = read_accounts(view);
	AUTO_FREE u32 *member_ids = xcalloc(profile->threads.count, sizeof(u32));
	AUTO_POOL struct pool members = POOL_KEYED(struct membership, running_ns);
	struct membership *member;

	for (u32 id = 0; id < profile->threads.count; id++) {
		const struct view_thread *thread = &view->threads[id];

		if (!thread->selected)
			continue;
		member_ids[id] = pool_intern(&members, (u32[]){ thread->group, thread->latest });
		member = pool_at(&members, member_ids[id]);
		member->running_ns += thread->running_ns;
	}
	for (u32 id = 0; id < members.count; id++) {
		member = pool_at(&members, id);
		if (accounts[member->thread].is_known)
			add_account(&groups[member->group], member, &accounts[member->thread]);
	}
	if (groups_by_title(view) && !profile_is_memory(profile))
		share_out_unseen(view, &members, accounts, groups);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		member = pool_at(&members, member_ids[sample->thread]);
		split_add(&groups[member->group].split, profile, sample);
		if (!groups[member->group].has_usage &&
		    sample_state(profile, sample) == STATE_RUNNING)
			member->load += view_cost(view, sample_weight(sample));
	}
	for (u32 id = 0; id < members.count; id++) {
		member = pool_at(&members, id);
		if (profile_is_memory(profile))
			member->load = member->running_ns;
		if (member->thread)
			add_member(&groups[member->group], profile_thread(profile, member->thread),
				   member->load);
	}
	return groups;
}

struct activity *measure_groups(const struct view *view)
{
	return view->groups_by_set ? measure_by_attribute(view) : measure_by_thread(view);
}
