#include "cli/top/screen/keys.h"

#include <string.h>

#include "cli/top/save.h"
#include "cli/top/screen/pages.h"

#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 27
#define DELETE 127
#define FAR INT32_MAX

/* Each of the take_ functions returns whether the key was one of its own. */

static int usual_key(int key)
{
	static const struct {
		int key, usual;
	} others[] = {
		{ '\r', KEY_ENTER },	   { '\n', KEY_ENTER },
		{ DELETE, KEY_BACKSPACE }, { CONTROL('h'), KEY_BACKSPACE },
		{ CONTROL('p'), KEY_UP },  { CONTROL('n'), KEY_DOWN },
		{ KEY_FIND, KEY_HOME },	   { KEY_SELECT, KEY_END },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (key == others[i].key)
			return others[i].usual;
	return key;
}

static void go_to_top(struct ui *ui)
{
	ui->panes[ui->page] = (struct pane){ .height = ui->panes[ui->page].height };
	ui->needs_lists = true;
}

static bool take_typing(struct ui *ui, int key)
{
	char *text = ui_filter(ui);
	size_t length = strlen(text);

	if (key == KEY_ENTER || key == ESCAPE)
		ui->is_typing = false;
	if (key == KEY_ENTER)
		return true;
	if (key == ESCAPE || key == CONTROL('u')) {
		length = 0;
	} else if (key == KEY_BACKSPACE) {
		while (length && (text[--length] & 0xc0) == 0x80)
			;
	} else if (key < ' ' || key > UINT8_MAX) {
		return false;
	} else if (length + 1 < FILTER_SIZE) {
		text[length++] = (char)key;
	}
	text[length] = '\0';
	go_to_top(ui);
	return true;
}

static bool take_movement(struct ui *ui, int key)
{
	int page = MAX(ui->panes[ui->page].height - 1, 1);
	const struct {
		int key, letter, distance;
	} moves[] = {
		{ KEY_UP, 'k', -1 },
		{ KEY_DOWN, 'j', 1 },
		{ KEY_PPAGE, CONTROL('b'), -page },
		{ KEY_NPAGE, CONTROL('f'), page },
		{ KEY_HOME, 'g', -FAR },
		{ KEY_END, 'G', FAR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		if (key == moves[i].key || key == moves[i].letter) {
			ui_move(ui, moves[i].distance);
			return true;
		}
	}
	return false;
}

/* In a replay the longest is 0, for all of it. */
static void change_span(struct ui *ui, bool longer)
{
	static const u64 seconds[] = { 1, 3, 10, 30, 60, 300, 1800 };
	u64 now_ns = ui->span_ns ?: UINT64_MAX,
	    next_ns = longer && !ui->player.live ? 0 : ui->span_ns;

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		u64 ns = seconds[longer ? ARRAY_SIZE(seconds) - 1 - i : i] * NS_PER_SEC;

		if ((longer ? ns > now_ns : ns < now_ns) && (!ui->player.live || ns <= MINUTE_NS))
			next_ns = ns;
	}
	ui->span_ns = next_ns;
	ui->needs_model = true;
}

static bool take_time(struct ui *ui, int key)
{
	static const struct {
		int key, seconds;
	} seeks[] = {
		{ ',', -1 },  { '.', 1 },  { KEY_LEFT, -1 }, { KEY_RIGHT, 1 },
		{ '[', -60 }, { ']', 60 }, { '{', -FAR },    { '}', FAR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(seeks); i++) {
		if (key == seeks[i].key) {
			player_seek(&ui->player, seeks[i].seconds);
			return ui->needs_model = true;
		}
	}
	if (key == ' ' || key == 'p')
		player_toggle(&ui->player);
	else if (key == '+' || key == '=' || key == '-')
		change_span(ui, key != '-');
	else
		return false;
	return ui->needs_model = true;
}

static void save(struct ui *ui, bool whole_trend)
{
	struct timeline *timeline = player_timeline(&ui->player);

	/* Samples may have come since the table model was made, and the two are to agree. */
	ui->needs_model = true;
	ui_refresh(ui);

	const struct row *row = ui_row(ui);

	if (!row || !view_duration(ui->model->view)) {
		log_info("there is nothing to save");
		return;
	}

	struct time_range span = ui->model->span;
	struct saving saving = {
		.folder = ui->options->record.output,
		.range = span,
		.model = ui->model,
		.order = &ui->order,
		.row = ui->page == PAGE_DETAIL ? row : NULL,
	};

	if (whole_trend)
		saving.range.since_ns = MIN(
			timeline_span(timeline, span.until_ns, MINUTE_NS).since_ns, span.since_ns);
	save_recording(timeline, &saving);
}

static void open_row(struct ui *ui)
{
	const struct row *row = ui_row(ui);
	bool is_tree = ui->detail.is_tree;

	if (!row)
		return;
	free(ui->open_title);
	ui->open_title = row->tid ? xasprintf("%s (%u)", row->name, row->tid) : xstrdup(row->name);
	ui->panes[PAGE_ROWS].key = ui->open_key = row->key;
	ui->panes[PAGE_ROWS].follows = true;
	ui->page = ui->page_below = PAGE_DETAIL;
	ui->detail_filter[0] = '\0';
	detail_release(&ui->detail);
	ui->detail.is_tree = is_tree;
	go_to_top(ui);
}

static void sort_by_neighbour(struct ui *ui, int step)
{
	if (!ui->model)
		return;
	do
		ui->order.field = (ui->order.field + FIELDS + step) % FIELDS;
	while (!rows_have(ui, ui->order.field));
	ui->order.reversed = false;
}

static void fold(struct ui *ui)
{
	static const enum grouping next[] = {
		[GROUP_THREAD] = GROUP_POOL,  [GROUP_NAME] = GROUP_POOL,
		[GROUP_POOL] = GROUP_PROCESS, [GROUP_PROCESS] = GROUP_THREAD,
		[GROUP_UNIT] = GROUP_THREAD,
	};

	ui->settings.grouping = next[ui->settings.grouping];
	ui->needs_model = true;
}

static bool take_on_rows(struct ui *ui, int key)
{
	if (key == KEY_ENTER || key == '\t') {
		open_row(ui);
		return true;
	}
	if (key == '<' || key == '>' || key == KEY_F(6))
		sort_by_neighbour(ui, key == '<' ? -1 : 1);
	else if (key == 'r' || key == 'I')
		ui->order.reversed = !ui->order.reversed;
	else if (key == 'f' || key == KEY_F(5))
		fold(ui);
	else if (key == 'i')
		ui->order.hide_idle = !ui->order.hide_idle;
	else
		return false;
	go_to_top(ui);
	return true;
}

static void find_in_tree(struct ui *ui, const struct line *line)
{
	u64 key = detail_reveal(&ui->detail, ui->model, ui_row(ui), line->label);

	ui->detail.is_tree = true;
	ui->detail_filter[0] = '\0';
	ui->panes[PAGE_DETAIL] = (struct pane){ .follows = true, .key = key };
}

static void select_caller(struct ui *ui, const struct line *line)
{
	const struct line *above = line;

	while (line->depth && above->depth >= line->depth)
		above--;
	ui_move(ui, above - line);
}

static bool take_on_tree(struct ui *ui, const struct line *line, int key)
{
	if (key == '*') {
		ui->detail.all_open = !ui->detail.all_open;
		pool_release(&ui->detail.choices);
	} else if (key != KEY_ENTER && key != KEY_LEFT && key != KEY_RIGHT) {
		return false;
	} else if (line && key == KEY_LEFT && line->branch != BRANCH_OPEN) {
		select_caller(ui, line);
	} else if (line && key == KEY_RIGHT && line->branch == BRANCH_OPEN) {
		ui_move(ui, 1);
	} else if (line && line->branch != BRANCH_NONE) {
		detail_set_open(&ui->detail, line->key, line->branch == BRANCH_CLOSED);
	}
	return ui->needs_lists = true;
}

static bool take_on_detail(struct ui *ui, int key)
{
	const struct line *line = ui_line(ui);

	if (key == '\t' || key == KEY_BTAB) {
		ui->detail.is_tree = !ui->detail.is_tree;
		go_to_top(ui);
	} else if (ui->detail.is_tree) {
		return take_on_tree(ui, line, key);
	} else if (key == '<' || key == '>' || key == KEY_F(6)) {
		ui->detail.by_total = !ui->detail.by_total;
		go_to_top(ui);
	} else if (key == KEY_ENTER && line) {
		find_in_tree(ui, line);
	} else {
		return false;
	}
	return ui->needs_lists = true;
}

static void go_back(struct ui *ui, int key)
{
	if (ui->page != ui->page_below)
		ui->page = ui->page_below;
	else if (key == ESCAPE && ui_filter(ui)[0])
		ui_filter(ui)[0] = '\0';
	else if (ui->page == PAGE_DETAIL)
		ui->page = ui->page_below = PAGE_ROWS;
	else
		ui->quits = key == 'q';
	ui->needs_lists = true;
}

static void toggle_page(struct ui *ui, enum page page)
{
	ui->page = ui->page == page ? ui->page_below : page;
	ui->panes[page] = (struct pane){};
}

static bool take_anywhere(struct ui *ui, int key)
{
	if (key == 'q' || key == ESCAPE || key == KEY_BACKSPACE)
		go_back(ui, key);
	else if (key == KEY_F(10))
		ui->quits = true;
	else if (key == '?' || key == 'h' || key == KEY_F(1))
		toggle_page(ui, PAGE_HELP);
	else if (key == 'o')
		toggle_page(ui, PAGE_LOG);
	else if (key == CONTROL('l'))
		clearok(curscr, true);
	else
		return take_movement(ui, key);
	return true;
}

void take_key(struct ui *ui, int key)
{
	key = usual_key(key);
	if (ui->is_typing) {
		if (!take_typing(ui, key))
			take_movement(ui, key);
		return;
	}
	if (take_anywhere(ui, key) || ui->page != ui->page_below ||
	    (ui->page == PAGE_ROWS ? take_on_rows : take_on_detail)(ui, key) || take_time(ui, key))
		return;
	if (key == '/' || key == KEY_F(3) || key == KEY_F(4)) {
		ui->is_typing = true;
	} else if (key == 's' || key == 'S') {
		save(ui, key == 'S');
	} else if (key == 'u') {
		ui->settings.user_only = !ui->settings.user_only;
		ui->needs_model = true;
	}
}
