#include "lib/profile/incidents.h"

/* Each segment of the history is dated by itself, so two copies of a start differ a little. */
#define SAME_START_NS (100 * NS_PER_MS)

static int by_start(const void *a, const void *b)
{
	return COMPARE(incident_start(a), incident_start(b));
}

static bool are_the_same(const struct profile *profile, const struct profile_incident *a,
			 const struct profile_incident *b)
{
	const struct profile_thread *one = profile_thread(profile, a->example.thread),
				    *other = profile_thread(profile, b->example.thread);

	return a->kind == b->kind && a->cgroup == b->cgroup && one->process == other->process &&
	       one->owner == other->owner && (a->kind != INCIDENT_OOM || one->pid == other->pid);
}

static bool is_later_word(const struct profile_incident *a, const struct profile_incident *than)
{
	return a->goes_on == than->goes_on ? a->example.ns > than->example.ns : !a->goes_on;
}

void incidents_settle(struct profile *profile)
{
	struct profile_incident *items = profile->incidents.items;
	size_t kept = 0;

	VECTOR_SORT(&profile->incidents, by_start);
	for (size_t i = 0; i < profile->incidents.count; i++) {
		size_t at = kept;

		for (size_t j = kept;
		     j-- && incident_start(&items[j]) + SAME_START_NS > incident_start(&items[i]);)
			at = are_the_same(profile, &items[j], &items[i]) ? j : at;
		if (at == kept || is_later_word(&items[i], &items[at]))
			items[at] = items[i];
		kept += at == kept;
	}
	profile->incidents.count = kept;
}
