#include <string.h>

#include "daemon/history/plan.h"
#include "daemon/history/retention.h"
#include "tests/unit/unit.h"

#define DAY_NS (86400 * NS_PER_SEC)
#define SEGMENT_BYTES (2 * MIB)

/* A store whose thinned files come out as large as they are asked to be. */
struct model {
	segment_list files;
	struct retention retention;
	u64 written;
};

static void take(struct model *model, struct retention_step step)
{
	struct segment *file = &model->files.items[step.first], made = *file;

	if (step.action == RETAIN_REMOVE) {
		memmove(file, file + 1, (--model->files.count - step.first) * sizeof(*file));
		return;
	}
	made.id.last_number = segment_last_number(&file[step.count - 1]);
	made.until_ns = file[step.count - 1].until_ns;
	made.size = step.size;
	VECTOR_PUSH(&model->files, made);
	VECTOR_SORT(&model->files, segment_compare);
}

static u64 bytes_of(const struct model *model, bool only_segments)
{
	u64 bytes = 0;

	for (size_t i = 0; i < model->files.count; i++)
		bytes += only_segments && segment_is_thinned(&model->files.items[i])
				 ? 0
				 : model->files.items[i].size;
	return bytes;
}

static void run_for(struct model *model, u64 ns)
{
	for (u64 end_ns = model->retention.now_ns + ns; model->retention.now_ns < end_ns;) {
		struct segment segment = { .id.number = ++model->written,
					   .size = SEGMENT_BYTES,
					   .from_ns = model->retention.now_ns };

		segment.until_ns = model->retention.now_ns += SEGMENT_SPAN_NS;
		VECTOR_PUSH(&model->files, segment);
		model->retention.open_number = model->written;
		for (struct retention_step step;
		     (step = retention_next(&model->files, &model->retention)).action;)
			take(model, step);
		assert_true(bytes_of(model, false) <= model->retention.size);
	}
}

static struct model new_model(void)
{
	return (struct model){ .retention = { .size = 512 * MIB,
					      .age_ns = 7 * DAY_NS,
					      .now_ns = DAY_NS,
					      .own_number = 1,
					      .may_thin = true } };
}

/* Returns how many files it reads. */
static size_t assert_reads_each_time_once(const struct model *model, struct selection selection)
{
	u64 reached_ns = selection.since_ns = model->files.items[0].from_ns;
	size_t count = 0;

	selection.until_ns = model->retention.now_ns;

	struct plan plan = plan_new(&model->files, &selection);

	for (struct plan_step step; (step = plan_next(&plan, &model->files, &selection)).file;
	     count++) {
		assert_int_equal(step.file->from_ns, reached_ns);
		reached_ns = step.file->until_ns;
	}
	assert_int_equal(reached_ns, selection.until_ns);
	return count;
}

TEST(a_week_fits_and_the_last_hours_stay_whole)
{
	struct model model = new_model();

	run_for(&model, 7 * DAY_NS - SEGMENT_SPAN_NS);
	assert_int_equal(model.files.items[0].from_ns, DAY_NS);
	assert_true(bytes_of(&model, true) > 200 * MIB);
	assert_true(assert_reads_each_time_once(&model, (struct selection){ .only_totals = true }) <
		    assert_reads_each_time_once(&model, (struct selection){}));
	run_for(&model, DAY_NS);
	assert_in_range(model.retention.now_ns - model.files.items[0].from_ns,
			7 * DAY_NS - SEGMENT_SPAN_NS, 7 * DAY_NS + DAY_NS / 2);
	assert_reads_each_time_once(&model, (struct selection){ .only_incidents = true });
	free(model.files.items);
}

TEST(what_push_has_yet_to_send_takes_room_from_the_thinned_part)
{
	struct model model = new_model();

	run_for(&model, 3 * DAY_NS);
	model.retention.unsent_number = model.written;
	run_for(&model, 190 * SEGMENT_SPAN_NS);
	assert_true(bytes_of(&model, true) >= 191 * SEGMENT_BYTES);
	assert_int_equal(model.files.items[0].from_ns, DAY_NS);
	free(model.files.items);
}

TEST(nothing_goes_while_thinning_fails)
{
	struct model model = new_model();

	model.retention.may_thin = false;
	run_for(&model, 200 * SEGMENT_SPAN_NS);
	model.retention.size = MIB;
	assert_int_equal(retention_next(&model.files, &model.retention).action, RETAIN_ALL);
	free(model.files.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_week_fits_and_the_last_hours_stay_whole),
		cmocka_unit_test(what_push_has_yet_to_send_takes_room_from_the_thinned_part),
		cmocka_unit_test(nothing_goes_while_thinning_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
