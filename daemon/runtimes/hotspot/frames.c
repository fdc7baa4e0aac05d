#include <string.h>

#include "daemon/runtimes/hotspot/hotspot.h"
#include "daemon/runtimes/hotspot/jvms.h"
#include "lib/base/text.h"

#define STUBS_NAME "[jvm]"

/* The VM's own frame under a virtual thread's, which a walk through stack chunks does not meet. */
#define CONTINUATION_ENTRY "jdk.internal.vm.Continuation.enterSpecial"

static u32 add_frame(struct profile *profile, struct profile_function function, u32 line)
{
	return profile_add_frame(profile, &(struct profile_frame){ .function = profile_add_function(
									   profile, &function),
								   .line = line });
}

static u32 add_stub(struct profile *profile, struct cursor name)
{
	u32 text = profile_add_string(profile, STUBS_NAME);
	struct profile_module module = { .path = text,
					 .name = text,
					 .flags = MODULE_INTERPRETER | MODULE_JVM };
	struct profile_function function = {
		.name = string_pool_intern(&profile->strings, (const char *)name.at,
					   cursor_left(&name)),
		.module = profile_add_module(profile, &module),
	};

	return add_frame(profile, function, 0);
}

static void add_scopes(struct profile *profile, const struct java_code *code, u32 offset,
		       id_list *frames)
{
	const struct java_scope *chain[JAVA_MAX_INLINED] = { java_code_find(code, offset) };
	size_t count = 1;

	for (; count < ARRAY_SIZE(chain) && chain[count - 1]->caller != JAVA_NO_CALLER; count++)
		chain[count] = &code->scopes.items[chain[count - 1]->caller];
	while (count--) {
		const struct java_scope *scope = chain[count];

		if (strcmp(scope->name, CONTINUATION_ENTRY) == 0)
			continue;

		struct profile_function function = {
			.name = profile_add_string(profile, scope->name),
			.file = profile_add_string(profile, scope->file),
			.kind = FUNCTION_JAVA,
		};

		VECTOR_PUSH(frames, add_frame(profile, function, scope->line));
	}
}

bool hotspot_add_frames(const struct naming *naming, u64 word, id_list *frames)
{
	struct profile *profile = naming->profile;
	u64 key = WORD_VALUE(word) >> WORD_INSTRUCTION_BITS;
	const struct java_code *code = jvms_find_code(naming->jvms, naming->process, key);
	u32 form;
	struct cursor blob = blobs_find(naming->blobs, key, &form);
	struct profile_function unknown = { .kind = FUNCTION_JAVA, .flags = FUNCTION_UNNAMED };

	if (code) {
		add_scopes(profile, code, word & WORD_NO_INSTRUCTION, frames);
		return true;
	}
	if (form == HOTSPOT_STUB && cursor_left(&blob)) {
		VECTOR_PUSH(frames, add_stub(profile, blob));
		return true;
	}
	unknown.name = profile_add_string(profile, UNKNOWN_NAME);
	VECTOR_PUSH(frames, add_frame(profile, unknown, 0));
	return false;
}

char *hotspot_decode_name(const struct blobs *blobs, u64 key)
{
	u32 width;
	struct cursor in = blobs_find(blobs, key, &width);

	if (width != HOTSPOT_LATIN1 && width != HOTSPOT_UTF16)
		return NULL;
	return text_from_utf16(in, width);
}
