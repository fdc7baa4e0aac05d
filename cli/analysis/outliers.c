/*
 * A function is a finding in a thread if its share there passes three tests:
 *  - it is too high for sampling noise, by Fisher's exact test against all peers together, with
 *    Bonferroni's correction for every thread and function that was looked at;
 *  - it is too high for the real differences among the peers, which a long recording would
 *    otherwise show as significant in every thread;
 *  - it is high enough to matter.
 *
 * Samples of memory differ in weight. There a thread's shares are of its bytes, and it has as many
 * samples as equal ones would give the same noise (Kish's effective sample size).
 */
#include "cli/analysis/outliers.h"

#include <math.h>

#include "cli/analysis/peers.h"
#include "cli/analysis/statistics.h"
#include "cli/view/graph.h"
#include "cli/view/names.h"
#include "lib/base/log.h"

#define SIGNIFICANCE 0.01
#define MIN_DEVIATIONS 3
#define MIN_EXCESS_SHARE 0.01
#define MIN_ODDS_RATIO 1.1

struct peer_set {
	struct job_key job;
	u32 threads;
	double samples;
};

struct member {
	u32 set;	/* or POOL_NONE */
	double samples; /* without the lost ones, which say nothing of any function */
	double value_per_sample;
	double sum_of_squares; /* of its samples' values */
};

/* The samples of one function in one thread. */
struct observation {
	u32 set, function;
	u32 is_total;
	u32 group;
	double samples;
};

struct study {
	const struct view *view;
	struct pool sets;
	struct member *members; /* by group */
	VECTOR(struct observation) observations;
	size_t totals; /* among them */
	bool self_only;
	double comparisons;
	struct outliers result;
};

static double samples_in(const struct study *study, u32 group, struct weight weight)
{
	if (!profile_is_memory(study->view->profile))
		return weight.count;
	return weight.ns > 0 ? weight.ns / study->members[group].value_per_sample : 0;
}

static double delivered_samples(const struct study *study, u32 number)
{
	const struct view *view = study->view;
	const struct view_group *group = &view->groups.items[number];
	double samples = 0;

	for (size_t i = 0; i < group->cell_count; i++)
		if (!function_is_marker(view->profile,
					stack_function(view->profile, group->cells[i].stack),
					MARKER_LOST))
			samples += samples_in(study, number, group->cells[i].weight);
	return samples;
}

static void weigh_samples(struct study *study)
{
	const struct view *view = study->view;

	for (size_t i = 0; i < view->profile->samples.count; i++) {
		struct weight weight = sample_weight(&view->profile->samples.items[i]);

		study->members[sample_group(view, &view->profile->samples.items[i])]
			.sum_of_squares += weight.ns * weight.ns / MAX(weight.count, 1);
	}
	for (size_t i = 0; i < view->groups.count; i++) {
		struct weight total = view->groups.items[i].total;
		struct member *member = &study->members[i];

		member->value_per_sample = profile_is_memory(view->profile)
						   ? member->sum_of_squares / total.ns
						   : total.ns / total.count;
	}
}

static void form_sets(struct study *study, const u32 *aliases, bool one_set)
{
	const struct view *view = study->view;
	AUTO_FREE struct job_key *jobs = find_jobs(view, aliases);

	for (size_t i = 0; i < view->groups.count; i++) {
		const struct view_group *group = &view->groups.items[i];
		struct member *member = &study->members[i];
		struct peer_set key = {};

		member->set = POOL_NONE;
		member->samples = delivered_samples(study, i);
		if (!group->thread || member->samples < OUTLIER_MIN_SAMPLES ||
		    (!one_set && !jobs[i].is_known))
			continue;
		if (!one_set)
			key.job = jobs[i];
		member->set = pool_intern(&study->sets, &key);

		struct peer_set *set = pool_at(&study->sets, member->set);

		set->threads++;
		set->samples += member->samples;
		if (set->threads == 2)
			study->result.sets++;
	}
}

/* Threads that share deep stacks take little room in a profile, but an observation for each frame.
 */
static void give_up_totals(struct study *study)
{
	size_t kept = 0;

	for (size_t i = 0; i < study->observations.count; i++)
		if (!study->observations.items[i].is_total)
			study->observations.items[kept++] = study->observations.items[i];
	study->observations.count = kept;
	study->totals = 0;
	study->self_only = true;
	log_warning(
		"there are too many pairs of a thread and a function, so outliers are found by self time only; --pid, --tid and --thread select fewer");
}

static void observe(struct study *study, struct graph *graph, u32 group)
{
	u32 set = study->members[group].set;

	if (set == POOL_NONE || ((struct peer_set *)pool_at(&study->sets, set))->threads < 2)
		return;
	study->result.threads++;
	if (study->totals > VIEW_MAX_NODES)
		give_up_totals(study);
	graph_fill(graph, &study->view->groups.items[group], 1);
	for (size_t i = 0; i < graph->functions.count; i++) {
		u32 function = graph->functions.items[i];
		const struct graph_node *node = &graph->nodes[function];

		if (profile_function(study->view->profile, function)->kind == FUNCTION_MARKER)
			continue;
		if (node->self.count > 0)
			VECTOR_PUSH(&study->observations,
				    (struct observation){ set, function, false, group,
							  samples_in(study, group, node->self) });
		study->totals += !study->self_only;
		if (!study->self_only)
			VECTOR_PUSH(&study->observations,
				    (struct observation){ set, function, true, group,
							  samples_in(study, group, node->total) });
	}
}

/* Equal for the observations that are compared with each other. */
static int compare_observations(const void *left, const void *right)
{
	const struct observation *a = left, *b = right;

	if (a->set != b->set)
		return COMPARE(a->set, b->set);
	return COMPARE(a->function, b->function) ?: COMPARE(a->is_total, b->is_total);
}

struct baseline {
	double share, deviation;
};

/* Of all threads in the set but the one with the highest share. */
static struct baseline find_baseline(const struct study *study, const struct peer_set *set,
				     const struct observation *run, size_t count)
{
	AUTO_FREE double *shares = xcalloc(count, sizeof(*shares));
	/* The threads that were never seen in the function have the share 0. */
	struct sparse_values peers = { shares, count - 1, .usual_count = set->threads - count };
	struct baseline baseline;
	size_t highest = 0;

	for (size_t i = 0; i < count; i++) {
		shares[i] = run[i].samples / study->members[run[i].group].samples;
		highest = shares[i] > shares[highest] ? i : highest;
	}
	shares[highest] = shares[count - 1];
	baseline.share = median(&peers);

	double spread = robust_deviation(&peers, baseline.share);
	double noise = baseline.share * (1 - baseline.share) * set->threads / set->samples;

	baseline.deviation = sqrt(MAX(spread * spread - noise, 0));
	return baseline;
}

static bool stands_out(double share, double size, const struct baseline *baseline)
{
	double usual = baseline->share;
	/* Where one thread is far too low, all others are significantly above the mean. */
	double noise = sqrt(usual * (1 - usual) / size);

	return share - usual >= MIN_DEVIATIONS * MAX(baseline->deviation, noise) &&
	       share - usual >= MIN_EXCESS_SHARE &&
	       share * (1 - usual) >= MIN_ODDS_RATIO * usual * (1 - share);
}

static void examine_run(struct study *study, const struct observation *run, size_t count)
{
	const struct peer_set *set = pool_at(&study->sets, run->set);
	struct baseline baseline = { .share = -1 };
	double hits = 0;

	for (size_t i = 0; i < count; i++)
		hits += run[i].samples;
	for (size_t i = 0; i < count; i++) {
		double samples = run[i].samples, size = study->members[run[i].group].samples;
		double p_value =
			study->comparisons * exp(log_chance_of_excess(samples, size, hits - samples,
								      set->samples - size));

		if (!(p_value < SIGNIFICANCE))
			continue;
		if (baseline.share < 0)
			baseline = find_baseline(study, set, run, count);

		double excess = samples / size - baseline.share;

		if (!stands_out(samples / size, size, &baseline))
			continue;
		VECTOR_PUSH(&study->result.findings,
			    (struct outlier){
				    .group = run[i].group,
				    .function = run->function,
				    .routine = set->job.routine,
				    .peers = set->threads - 1,
				    .is_total = run->is_total,
				    .samples = samples,
				    .thread_samples = size,
				    .peer_share = baseline.share,
				    .excess = excess * size,
				    .excess_value = excess * size *
						    study->members[run[i].group].value_per_sample,
				    .rank = excess * size *
					    (profile_is_memory(study->view->profile)
						     ? study->members[run[i].group].value_per_sample
						     : 1),
				    .p_value = p_value,
			    });
	}
}

static void count_run(struct study *study, const struct observation *run, UNUSED size_t count)
{
	study->comparisons += ((struct peer_set *)pool_at(&study->sets, run->set))->threads;
}

static void for_each_run(struct study *study,
			 void (*visit)(struct study *, const struct observation *, size_t))
{
	const struct observation *all = study->observations.items;

	for (size_t start = 0, end = 0; start < study->observations.count; start = end) {
		while (end < study->observations.count &&
		       !compare_observations(&all[start], &all[end]))
			end++;
		visit(study, all + start, end - start);
	}
}

static int compare_findings(const void *left, const void *right)
{
	const struct outlier *a = left, *b = right;

	if (a->rank != b->rank || a->is_total != b->is_total)
		return COMPARE(b->rank, a->rank) ?: COMPARE(a->is_total, b->is_total);
	return COMPARE(a->group, b->group) ?: COMPARE(a->function, b->function);
}

/* Of a function's own time and its total in one thread, the greater excess stays. */
static void rank_findings(struct outliers *result)
{
	AUTO_POOL struct pool seen = POOL_OF(u32[2]);
	size_t kept = 0;

	VECTOR_SORT(&result->findings, compare_findings);
	for (size_t i = 0; i < result->findings.count; i++) {
		struct outlier finding = result->findings.items[i];

		if (pool_intern(&seen, (u32[]){ finding.group, finding.function }) == kept)
			result->findings.items[kept++] = finding;
	}
	result->findings.count = kept;
}

struct outliers find_outliers(const struct view *view, bool one_set)
{
	CLEANUP(graph_freep) struct graph *graph = graph_new(view, NULL);
	struct study study = {
		.view = view,
		/* A thread with rare stacks has lost more of their callers than its peers. */
		.self_only = view->is_pruned,
		.sets = POOL_KEYED(struct peer_set, threads),
		.members = xcalloc(view->groups.count, sizeof(struct member)),
	};

	weigh_samples(&study);
	form_sets(&study, graph->aliases, one_set);
	for (u32 group = 0; group < view->groups.count; group++)
		observe(&study, graph, group);
	VECTOR_SORT(&study.observations, compare_observations);
	for_each_run(&study, count_run);
	for_each_run(&study, examine_run);
	rank_findings(&study.result);

	pool_release(&study.sets);
	free(study.members);
	free(study.observations.items);
	return study.result;
}
