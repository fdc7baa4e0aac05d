#include <string.h>

#include "daemon/runtimes/ruby/ruby.h"
#include "lib/base/text.h"

#define WITHIN " in "

/* The next of a blob's strings, or "". */
static const char *take_string(struct cursor *in)
{
	const char *text = (const char *)in->at;
	const u8 *end = cursor_left(in) ? memchr(in->at, 0, cursor_left(in)) : NULL;

	if (!end)
		return "";
	in->at = end + 1;
	return text;
}

static const char *const literal_labels[] = { "<main>", "<top (required)>", "<compiled>",
					      "singleton class", NULL };
static const char *const literal_files[] = { "-e", "(eval)", "<compiled>", NULL };

/* The same for one that may be a literal which BPF could not read. Their lengths differ. */
static const char *take_literal(struct cursor *in, const char *const *literals)
{
	const char *text = take_string(in);

	if (text[0] != RUBY_UNREAD_LITERAL)
		return text;
	while (*literals && strlen(*literals) != (u8)text[1])
		literals++;
	return *literals ?: "";
}

/* "block in run" of Orders is "block in Orders#run", as in the backtraces of Ruby 3.4. */
static char *qualify(const char *label, const char *class, enum ruby_method_form form)
{
	const char *method = label;

	for (const char *at; (at = strstr(method, WITHIN));)
		method = at + strlen(WITHIN);
	/* Such as "<main>" or "<class:Orders>", but not the operator "<<". */
	if (!*class || !*method || (method[0] == '<' && method[1] >= 'a' && method[1] <= 'z'))
		return xstrdup(label);
	return xasprintf("%.*s%s%c%s", (int)(method - label), label, class,
			 form == RUBY_SINGLETON_METHOD ? '.' : '#', method);
}

bool ruby_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	u32 form = 0;
	struct cursor in =
		blobs_find(naming->blobs, WORD_VALUE(word) >> WORD_INSTRUCTION_BITS, &form);
	struct script_frame frame = { .kind = FUNCTION_RUBY,
				      .first_line = cursor_fixed(&in, sizeof(u32)) };
	const char *class = take_literal(&in, (const char *const[]){ NULL });
	const char *label = take_literal(&in, literal_labels);
	const char *file = take_literal(&in, literal_files);
	AUTO_FREE char *name = qualify(label, class, form);

	frame.name = name;
	/* Since 3.3 that is followed by the caller's file and line. */
	frame.file = text_starts_with(file, "(eval at ") ? "(eval)" : file;
	frame.line = *file ? word & WORD_NO_INSTRUCTION : 0;
	return naming_add_frame(naming, &frame, frames);
}

const struct runtime ruby_runtime = {
	.name = "Ruby",
	.id = RUNTIME_RUBY,
	.kind = FUNCTION_RUBY,
	.clue = "ruby_run_node",
	.recognise = ruby_identify,
	.add_frames = ruby_add_frames,
	.find_anchors = ruby_find_anchors,
	.decode_name = blob_text,
	.futex_use = ruby_futex_use,
	.poll_use = ruby_poll_use,
};
