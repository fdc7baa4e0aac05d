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

/* To be freed. A closure's own name has its namespace or, since 8.4, the place of its definition.
 */
static char *qualify(const char *class, const char *name)
{
	if (!*name)
		return xstrdup(TOP_LEVEL_NAME);
	return xasprintf("%s%s%s", class, *class ? "::" : "",
			 strstr(name, CLOSURE_MARK) ? CLOSURE_NAME : name);
}

bool php_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	struct php_function header;
	u32 form;
	struct cursor blob =
		blobs_find(naming->blobs, WORD_VALUE(word) >> WORD_INSTRUCTION_BITS, &form);

	if (cursor_left(&blob) < sizeof(header))
		return naming_add_frame(naming, &(struct script_frame){ .kind = FUNCTION_PHP },
					frames);
	memcpy(&header, blob.at, sizeof(header));

	AUTO_FREE char *file = text_of(&header, blob, PHP_TEXT_FILE);
	AUTO_FREE char *class = text_of(&header, blob, PHP_TEXT_CLASS);
	AUTO_FREE char *name = text_of(&header, blob, PHP_TEXT_NAME);
	AUTO_FREE char *qualified = qualify(class, name);
	struct script_frame frame = { FUNCTION_PHP, qualified, file, header.first_line,
				      word & WORD_NO_INSTRUCTION };

	drop_lines_of_eval(file);
	return naming_add_frame(naming, &frame, frames);
}
