#include "daemon/runtimes/hotspot/flow.h"

#include "daemon/elf/arch/arch.h"

#define UNDECIDED UINT32_MAX
#define ON_PATH (UINT32_MAX - 1)
#define NOWHERE UINT32_MAX

#define MAX_TRAP_STEPS 24

struct step {
	u32 end;
	u32 target; /* an offset, and then the number of its step; or NOWHERE */
	u32 scope;
	u32 next;	  /* the step whose scope it has, or NOWHERE */
	u32 noted_before; /* how many of the steps before it are noted places or checks */
	u8 flow;
	bool is_noted, is_padding, is_target, ends_path;
};

typedef VECTOR(struct step) steps;

static void decode(const u8 *code, size_t size, const java_ranges *noted, steps *all)
{
	for (size_t at = 0, next = 0; at < size;) {
		struct instruction instruction;

		if (!arch_run_instruction(code + at, size - at, NULL, &instruction))
			instruction = (struct instruction){ .length = ARCH_INSTRUCTION_ALIGNMENT,
							    .flow = FLOW_STOP };

		s64 target = (s64)at + instruction.target;
		struct step step = {
			.end = at += instruction.length,
			.target = instruction.has_target && target >= 0 && target < (s64)size
					  ? target
					  : NOWHERE,
			.scope = UNDECIDED,
			.flow = instruction.flow,
			.is_padding = instruction.is_padding,
		};

		for (; next < noted->count && noted->items[next].last <= step.end; next++) {
			step.scope = noted->items[next].scope;
			step.is_noted = true;
		}
		VECTOR_PUSH(all, step);
	}
}

static u32 step_at(const steps *all, u32 offset)
{
	size_t low = 0, high = all->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (all->items[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < all->count ? low : NOWHERE;
}

/* No code follows it but what is jumped to. */
static bool never_returns(const steps *all, u32 call)
{
	u32 at = call + 1;

	while (at < all->count && all->items[at].is_padding && !all->items[at].is_target)
		at++;
	return at == all->count || all->items[at].is_target || all->items[at].flow == FLOW_STOP;
}

/* Whether the code runs straight to a call that deoptimises or throws, as after a failed check. */
static bool is_trap(const steps *all, u32 first)
{
	for (u32 at = first; at < MIN(all->count, first + MAX_TRAP_STEPS); at++)
		if (all->items[at].flow != FLOW_NEXT)
			return all->items[at].flow == FLOW_CALL && all->items[at].is_noted &&
			       all->items[at].ends_path;
	return false;
}

/* A check's trap has the scope of the check itself. Otherwise the likely path is the straight one.
 */
static u32 successor(const steps *all, u32 at, u32 traits)
{
	const struct step *step = &all->items[at];
	u32 next = at + 1 < all->count ? at + 1 : NOWHERE;

	if (step->flow == FLOW_NEXT || step->flow == FLOW_CALL)
		return next;
	if (step->flow != FLOW_BRANCH)
		return step->flow == FLOW_JUMP ? step->target : NOWHERE;
	if (step->target == NOWHERE)
		return next;
	if (step->target > at)
		return is_trap(all, step->target) ? step->target : next;
	return traits & HOTSPOT_POLLS_IN_LOOPS &&
			       all->items[step->target].noted_before == step->noted_before
		       ? next
		       : step->target;
}

/* A path that ends or loops without a noted place has the scope 0. */
static void decide(steps *all, u32 first)
{
	u32 at = first;

	for (; at != NOWHERE && all->items[at].scope == UNDECIDED; at = all->items[at].next)
		all->items[at].scope = ON_PATH;

	u32 scope = at == NOWHERE || all->items[at].scope == ON_PATH ? 0 : all->items[at].scope;

	for (at = first; at != NOWHERE && all->items[at].scope == ON_PATH; at = all->items[at].next)
		all->items[at].scope = scope;
}

void flow_spread_scopes(const u8 *code, size_t size, u32 traits, const java_ranges *noted,
			java_ranges *spread)
{
	steps all = {};

	decode(code, size, noted, &all);
	for (u32 at = 0; at < all.count; at++) {
		all.items[at].target = step_at(&all, all.items[at].target);
		if (all.items[at].target != NOWHERE)
			all.items[all.items[at].target].is_target = true;
	}
	for (u32 at = 0; at < all.count; at++)
		all.items[at].ends_path =
			all.items[at].flow == FLOW_CALL && never_returns(&all, at);
	for (u32 at = 0, noted_before = 0; at < all.count; at++) {
		struct step *step = &all.items[at];

		step->noted_before = noted_before;
		step->next = successor(&all, at, traits);
		noted_before += step->is_noted || (step->flow == FLOW_BRANCH && step->target > at &&
						   step->next == step->target);
	}
	for (u32 at = 0; at < all.count; at++) {
		decide(&all, at);
		java_ranges_add(spread, all.items[at].end, all.items[at].scope);
	}
	free(all.items);
}
