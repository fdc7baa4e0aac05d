/* Reads a PHP function, and makes one blob of its file, class and name. */
#pragma once

#include "bpf/runtimes/replay.h"

#define PHP_WALK(unwinder) (&(unwinder)->runtime.php)
#define PHP_FILE(unwinder) (&(unwinder)->runtime.met[RUNTIME_PHP])
#define PHP_LAYOUT(unwinder) PHP_LAYOUT_OF(PHP_FILE(unwinder))

/* Most strings come in one read with their header. */
#define PHP_STRING_AHEAD 104

_Static_assert(PHP_MAX_TEXT <= OBJECT_SIZE, "a text takes one read");
_Static_assert((PHP_TEXTS + 1) * PHP_MAX_TEXT <= BLOB_MAX_SIZE / 2, "the texts fill half a blob");

/* Fills in the walk's `function`; returns its type. */
GLOBAL int php_read_function(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return 0;

	const struct php_layout *layout = PHP_LAYOUT(unwinder);
	struct php_callee *function = &PHP_WALK(unwinder)->function;

	*function = (struct php_callee){};
	/* An internal function is smaller, and may end a mapping. */
	if (!fetch(unwinder, address, layout->function_first_line + sizeof(__u32)) &&
	    (!fetch(unwinder, address, PHP_FUNCTION_CLASS + sizeof(__u64)) ||
	     (__u8)member(unwinder, PHP_FUNCTION_TYPE) != PHP_INTERNAL_FUNCTION))
		return 0;

	__u32 type = (__u8)member(unwinder, PHP_FUNCTION_TYPE);

	function->flags = member(unwinder, PHP_FUNCTION_FLAGS);
	function->name = member(unwinder, PHP_FUNCTION_NAME);
	function->class = member(unwinder, PHP_FUNCTION_CLASS);
	if (type == PHP_INTERNAL_FUNCTION)
		return (int)(function->type = type);
	function->file = member(unwinder, layout->function_file);
	if ((type != PHP_USER_FUNCTION && type != PHP_EVAL_CODE) || !function->file)
		return 0;
	function->first_line = member(unwinder, layout->function_first_line);
	function->ops = member(unwinder, layout->function_ops);
	function->ops_size =
		(__u32)member(unwinder, layout->function_op_count) * (__u64)PHP_OP_SIZE;
	return (int)(function->type = PHP_USER_FUNCTION);
}

/* Whether an address is that of an instruction of the function. */
INLINE bool php_has_op(const struct php_callee *function, __u64 op)
{
	return op - function->ops < function->ops_size && (op - function->ops) % PHP_OP_SIZE == 0;
}

INLINE struct php_function *php_blob_header(struct unwinder *unwinder)
{
	return (struct php_function *)unwinder->runtime.blob.bytes;
}

/* Makes a string, or NULL, one of the blob's texts. Of a long path it keeps the end. */
GLOBAL int php_set_text(struct unwinder *unwinder, __u64 text, __u64 address)
{
	if (!unwinder || text >= PHP_TEXTS)
		return false;

	struct php_function *header = php_blob_header(unwinder);
	const __u8 *from = unwinder->runtime.replay.object + PHP_STRING_TEXT;
	__u64 ahead = -(address + PHP_STRING_TEXT) % COPY_PAGE_SIZE, start = header->starts[text];

	header->starts[text + 1] = start;
	PHP_WALK(unwinder)->passing_texts &= ~(1U << text);
	if (!address)
		return true;
	ahead = ahead < PHP_STRING_AHEAD ? ahead : PHP_STRING_AHEAD;
	if (!fetch(unwinder, address, PHP_STRING_TEXT + ahead) ||
	    (member(unwinder, PHP_STRING_TYPE_INFO) & PHP_TYPE_MASK) != PHP_IS_STRING)
		return false;

	__u64 length = member(unwinder, PHP_STRING_LENGTH);
	__u64 size = length < PHP_MAX_TEXT ? length : PHP_MAX_TEXT;

	PHP_WALK(unwinder)->passing_texts |=
		(~member(unwinder, PHP_STRING_TYPE_INFO) / PHP_STR_INTERNED & 1) << text;
	if (length > ahead) {
		from = unwinder->runtime.replay.object;
		if (!fetch(unwinder,
			   address + PHP_STRING_TEXT + (text == PHP_TEXT_FILE ? length - size : 0),
			   size))
			return false;
	}
	OPAQUE(size);
	OPAQUE(start);
	/* Masks, since Linux 6.1 forgets the bounds of a value that is spilled. */
	bpf_probe_read_kernel(unwinder->runtime.blob.bytes + start % (BLOB_MAX_SIZE / 2),
			      size % (BLOB_MAX_SIZE / 2), from);
	header->starts[text + 1] = start + size;
	return true;
}

/* A caller mostly has the file and the class of its callee, which are then still in the blob. */
INLINE bool php_set_texts(struct unwinder *unwinder)
{
	struct php_walk *walk = PHP_WALK(unwinder);
	const struct php_callee *function = &walk->function;
	bool has_file = function->file && function->file == walk->at.file;

	walk->at.file = 0;
	php_blob_header(unwinder)->starts[PHP_TEXT_FILE] = sizeof(struct php_function);
	if (!has_file && !php_set_text(unwinder, PHP_TEXT_FILE, function->file))
		return false;
	if (!has_file || function->class != walk->at.class) {
		__u64 name = function->class ? peek(unwinder, function->class + PHP_CLASS_NAME) : 0;

		if ((function->class && !name) || !php_set_text(unwinder, PHP_TEXT_CLASS, name))
			return false;
	}
	walk->at.file = function->file;
	walk->at.class = function->class;
	return php_set_text(unwinder, PHP_TEXT_NAME, function->name);
}
