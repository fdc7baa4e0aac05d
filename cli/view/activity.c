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
