#include <string.h>

#include "daemon/runtimes/php/php.h"

#define TOP_LEVEL_NAME "{main}"
#define CLOSURE_NAME "{closure}"
#define CLOSURE_MARK "{closure"
#define EVAL_MARK ") : eval()'d code"

/* To be freed. It ends at a NUL, after which an anonymous class has its file and line. */
static char *text_of(const struct php_function *header, struct cursor blob, enum php_text text)
{
	size_t start = header->starts[text], end = header->starts[text + 1];

	if (start > end || end > cursor_left(&blob))
		return xstrdup("");
	return allocated(strndup((const char *)blob.at + start, end - start));
}

/* Code from eval() has the file "a.php(12) : eval()'d code", and more of that if it is nested. */
static void drop_lines_of_eval(char *file)
{
	for (char *mark = file; (mark = strstr(mark, EVAL_MARK)); mark++) {
		char *digits = mark;

		while (digits > file && digits[-1] >= '0' && digits[-1] <= '9')
			digits--;
		if (digits > file && digits[-1] == '(') {
			memmove(digits - 1, mark + 1, strlen(mark + 1) + 1);
			mark = digits - 1;
		}
	}
}

/* A closure's own name has its namespace or, since 8.4, the place of its definition. */
static u32 add_name(struct profile *profile, const char *class, const char *name)
{
	if (!*name)
		return profile_add_string(profile, TOP_LEVEL_NAME);

	AUTO_FREE char *qualified = xasprintf("%s%s%s", class, *class ? "::" : "",
					      strstr(name, CLOSURE_MARK) ? CLOSURE_NAME : name);

	return profile_add_string(profile, qualified);
}

bool php_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	struct profile *profile = naming->profile;
	struct profile_function function = { .kind = FUNCTION_PHP };
	struct profile_frame frame = {};
	struct php_function header;
	u32 form;
	struct cursor blob =
		blobs_find(naming->blobs, WORD_VALUE(word) >> WORD_INSTRUCTION_BITS, &form);

	if (cursor_left(&blob) >= sizeof(header)) {
		memcpy(&header, blob.at, sizeof(header));

		AUTO_FREE char *file = text_of(&header, blob, PHP_TEXT_FILE);
		AUTO_FREE char *class = text_of(&header, blob, PHP_TEXT_CLASS);
		AUTO_FREE char *name = text_of(&header, blob, PHP_TEXT_NAME);

		drop_lines_of_eval(file);
		function.name = add_name(profile, class, name);
		function.file = profile_add_string(profile, file);
		function.line = header.first_line;
		frame.line = word & WORD_NO_INSTRUCTION;
	} else {
		function.name = profile_add_string(profile, UNKNOWN_NAME);
		function.flags = FUNCTION_UNNAMED;
	}
	frame.function = profile_add_function(profile, &function);
	VECTOR_PUSH(frames, profile_add_frame(profile, &frame));
	return !function.flags;
}
