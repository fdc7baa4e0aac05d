/* Names a frame that is not in the cache: its method, that method's class, and its code. */
#pragma once

#include "bpf/runtimes/ruby/frames.h"
#include "bpf/runtimes/ruby/lines.h"

#define RUBY_MAX_CLASS_VARIABLES 256

/* Goes on with a blob that has no class. The class may yet get a name, so that is not for good. */
INLINE int ruby_without_class(struct unwinder *unwinder)
{
	struct ruby_position *at = &RUBY_OF(unwinder)->at;

	unwinder->runtime.blob.bytes[sizeof(__u32)] = 0;
	at->size = sizeof(__u32) + 1;
	at->stamp = 0;
	return RUBY_READ_NAMES;
}

INLINE int ruby_with_class(struct unwinder *unwinder, __u64 path)
{
	RUBY_OF(unwinder)->at.size = sizeof(__u32);
	if (!ruby_is_pointer(path))
		return ruby_without_class(unwinder);
	if (!ruby_append(unwinder, path))
		return ruby_give_up_frame(unwinder);
	/* As in "#<Module:0x00007f1c>::Inner". */
	return unwinder->runtime.blob.bytes[sizeof(__u32)] == '#' ? ruby_without_class(unwinder)
								  : RUBY_READ_NAMES;
}

/* A singleton class has the name of what it is attached to, if that is a class or a module. */
INLINE int ruby_with_attached(struct unwinder *unwinder, __u64 object)
{
	struct ruby_position *at = &RUBY_OF(unwinder)->at;

	at->class = object;
	at->form = RUBY_SINGLETON_METHOD;
	return RUBY_READ_CLASS;
}

GLOBAL int ruby_read_method(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_position *at = &RUBY_OF(unwinder)->at;
	__u64 type = ruby_fetch(unwinder, at->environment.method) & RUBY_IMEMO_MASK;
	bool is_method = RUBY_MAGIC(at->flags) == RUBY_MAGIC_METHOD;

	at->form = RUBY_INSTANCE_METHOD;
	at->class = at->stamp = 0;
	/* A method that has used $~ or $_ keeps its entry with them. */
	if (type == RUBY_IMEMO_SVAR) {
		at->environment.method = member(unwinder, RUBY_SVAR_METHOD);
		return ruby_look_up(unwinder);
	}
	if ((!at->environment.method || type == RUBY_IMEMO_CREF) && !is_method &&
	    !ruby_is_c_frame(at))
		return RUBY_READ_CODE;
	at->class = member(unwinder, RUBY_METHOD_OWNER);
	if (type != RUBY_IMEMO_METHOD ||
	    !fetch(unwinder, member(unwinder, RUBY_METHOD_DEFINITION), RUBY_DEFINITION_SIZE))
		return ruby_give_up_frame(unwinder);
	at->name = member(unwinder, RUBY_DEFINITION_NAME);
	at->function = member(unwinder, RUBY_DEFINITION_CODE);
	if (is_method && at->function != at->iseq)
		return ruby_give_up_frame(unwinder);
	/* A method does not keep alive what it evaluates. */
	if (!at->is_in_eval)
		at->stamp = ruby_stamp(at->class, member(unwinder, RUBY_DEFINITION_SERIAL));
	if (!ruby_is_c_frame(at))
		return RUBY_READ_CODE;
	at->first_line = 0;
	at->line = at->function >= ruby_address(unwinder, RUBY_TEXT) &&
				   at->function < ruby_address(unwinder, RUBY_TEXT_END)
			   ? 0
			   : RUBY_IN_EXTENSION;
	return RUBY_READ_CLASS;
}

/* Finds the frame's line. The name of its function is mostly in the cache, from another line. */
GLOBAL int ruby_read_code(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	struct ruby_position *at = &walk->at;

	if ((ruby_fetch(unwinder, at->iseq) & RUBY_IMEMO_MASK) != RUBY_IMEMO_ISEQ ||
	    !fetch(unwinder, member(unwinder, RUBY_ISEQ_BODY), RUBY_BODY_SIZE))
		return ruby_give_up_frame(unwinder);

	__u64 next = (at->pc - member(unwinder, RUBY_BODY_CODE)) / sizeof(__u64);

	if (at->pc && next > (__u32)member(unwinder, RUBY_BODY_CODE_WORDS))
		return ruby_give_up_frame(unwinder);
	/* It stands for a C extension that is being loaded, and no evaluator runs it. */
	if (!next && RUBY_MAGIC(at->flags) == RUBY_MAGIC_TOP)
		return ruby_skip_frame(walk);
	at->code = member(unwinder, RUBY_BODY_CODE) + 1;
	at->label = member(unwinder, RUBY_BODY_LABEL);
	at->path = member(unwinder, RUBY_BODY_PATH);
	/* In 3.1 it is a Fixnum. */
	at->first_line = member(unwinder, RUBY_BODY_FIRST_LINE) >> (walk->series == RUBY_3_1);
	at->line = at->pc ? ruby_line(unwinder, next - !!next) : 0;

	__u64 word = ruby_cached_word(unwinder, at->code);

	if (!word)
		return at->class ? RUBY_READ_CLASS : ruby_without_class(unwinder);
	ruby_cache_word(unwinder, at->pc, word | at->line);
	return ruby_add_frame(unwinder, word | at->line);
}

/* For the class whose slot has just been fetched. */
INLINE int ruby_open_variables(struct unwinder *unwinder, __u64 flags)
{
	struct ruby_walk *walk = RUBY_OF(unwinder);
	struct ruby_position *at = &walk->at;

	at->tries = 0;
	if (walk->series == RUBY_3_2) {
		at->variables = member(unwinder, RUBY_3_2_CLASS_VARIABLES);
		at->cursor = RUBY_SHAPE_OF(flags);
		return RUBY_READ_VARIABLE;
	}

	__u64 table = peek(unwinder, member(unwinder, RUBY_3_1_CLASS_EXTENSION) +
					     RUBY_3_1_EXTENSION_VARIABLES);

	if (!table || !fetch(unwinder, table, RUBY_TABLE_ENTRIES + sizeof(__u64)))
		return ruby_without_class(unwinder);
	at->variables = member(unwinder, RUBY_TABLE_ENTRIES);
	at->cursor = member(unwinder, RUBY_TABLE_COUNT);
	return RUBY_READ_VARIABLE;
}

GLOBAL int ruby_read_class(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	struct ruby_position *at = &walk->at;
	__u64 flags = ruby_fetch(unwinder, at->class), type = flags & RUBY_TYPE_MASK;

	if (type != RUBY_T_CLASS && type != RUBY_T_MODULE)
		return at->form == RUBY_SINGLETON_METHOD && type && type != RUBY_T_MOVED
			       ? ruby_without_class(unwinder)
			       : ruby_give_up_frame(unwinder);
	at->wants_attached = type == RUBY_T_CLASS && flags & walk->layout.singleton_flag;
	if (at->wants_attached && at->form == RUBY_SINGLETON_METHOD)
		return ruby_without_class(unwinder);
	if (!walk->layout.class_attached)
		return ruby_open_variables(unwinder, flags);
	if (at->wants_attached)
		return ruby_with_attached(unwinder,
					  peek(unwinder, at->class + walk->layout.class_attached));
	return ruby_with_class(unwinder, peek(unwinder, at->class + RUBY_CLASS_PATH));
}

/* Steps to the class's next variable. Returns its ID or 0, and sets the address of its value. */
INLINE __u64 ruby_next_variable(struct unwinder *unwinder, __u64 *value)
{
	struct ruby_walk *walk = RUBY_OF(unwinder);
	struct ruby_position *at = &walk->at;

	if (walk->series == RUBY_3_1) {
		__u64 entry = at->variables + (__u64)at->tries * RUBY_ENTRY_SIZE;

		at->cursor--;
		*value = entry + RUBY_ENTRY_VALUE;
		return peek(unwinder, entry + RUBY_ENTRY_KEY);
	}

	__u64 shapes = peek(unwinder, walk->vm + ruby_offset(unwinder, RUBY_VM_SHAPES));
	bool is_read = fetch(unwinder, shapes + at->cursor * RUBY_SHAPE_SIZE, RUBY_SHAPE_SIZE);
	__u32 count = is_read ? member(unwinder, RUBY_SHAPE_COUNT) : 0;

	at->cursor = count ? (__u32)member(unwinder, RUBY_SHAPE_PARENT) : 0;
	*value = at->variables + (count - 1ULL) * sizeof(__u64);
	return count && (__u8)member(unwinder, RUBY_SHAPE_TYPE) == RUBY_SHAPE_OF_VARIABLE
		       ? member(unwinder, RUBY_SHAPE_NAME)
		       : 0;
}

/* Tries one variable for being __attached__ or __classpath__. */
GLOBAL int ruby_read_variable(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	struct ruby_position *at = &walk->at;

	if (!at->cursor || at->tries == RUBY_MAX_CLASS_VARIABLES)
		return ruby_without_class(unwinder);

	__u64 value, id = ruby_next_variable(unwinder, &value);

	at->tries++;
	if (!id || id & RUBY_ID_SCOPE_MASK)
		return RUBY_READ_VARIABLE;
	if (!ruby_open_string(unwinder, ruby_name_of(unwinder, id)))
		return ruby_give_up_frame(unwinder);

	__u64 name = peek(unwinder, walk->text);

	if (at->wants_attached && HAS_PREFIX(name, "__attach"))
		return ruby_with_attached(unwinder, peek(unwinder, value));
	if (!at->wants_attached && HAS_PREFIX(name, "__classp"))
		return ruby_with_class(unwinder, peek(unwinder, value));
	return RUBY_READ_VARIABLE;
}

/* Completes the blob. A C method has no file, and a path may be a pair, with the real path. */
GLOBAL int ruby_read_names(struct unwinder *unwinder)
{
	if (!unwinder)
		return RUBY_FAILED;

	const struct ruby_position *at = &RUBY_OF(unwinder)->at;
	bool is_c = ruby_is_c_frame(at);

	*(__u32 *)unwinder->runtime.blob.bytes = at->first_line;
	if (!ruby_append(unwinder, is_c ? ruby_name_of(unwinder, at->name) : at->label) ||
	    (!is_c && !ruby_append(unwinder, ruby_item(unwinder, at->path, 0) ?: at->path)))
		return ruby_give_up_frame(unwinder);

	__u64 word = WORD(WORD_CODE, ruby_publish(unwinder) << WORD_INSTRUCTION_BITS);

	if (word && !is_c)
		ruby_cache_word(unwinder, at->code, word);
	if (word)
		ruby_cache_word(unwinder, at->pc, word | at->line);
	return ruby_add_frame(unwinder, word | at->line);
}
