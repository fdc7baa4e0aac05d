/* What the daemon makes of a JVM's answers, which the process can forge. */
#include <errno.h>
#include <string.h>

#include "daemon/runtimes/hotspot/code.h"
#include "daemon/runtimes/hotspot/hotspot.h"
#include "daemon/runtimes/hotspot/java_fields.h"
#include "daemon/runtimes/hotspot/setup.h"

struct forger {
	struct jvm_reader reader;
	struct cursor in;
};

/* Each part of an answer is a length and so many bytes of the input. */
static u32 fill(struct forger *forger, void *to, size_t room)
{
	u32 size = cursor_byte(&forger->in);
	struct cursor bytes = cursor_slice(&forger->in, MIN(size, cursor_left(&forger->in)));

	memset(to, 0, MIN(room, UINT8_MAX + 1));
	if (cursor_left(&bytes))
		memcpy(to, bytes.at, MIN(cursor_left(&bytes), room));
	return size == UINT8_MAX ? UINT32_MAX : size;
}

static void fill_text(struct forger *forger, struct hotspot_text *text)
{
	text->size = fill(forger, text->bytes, sizeof(text->bytes));
}

static int ask(struct jvm_reader *reader)
{
	struct forger *forger = (struct forger *)reader;
	struct hotspot_request *request = reader->request;

	if (!cursor_left(&forger->in))
		return -ESTALE;
	switch (request->question) {
	case HOTSPOT_ASK_CLASS:
		request->class.field_count = cursor_byte(&forger->in) % 4;
		request->class.fields_size =
			fill(forger, request->class.fields, sizeof(request->class.fields));
		/* fall through */
	case HOTSPOT_ASK_SYMBOL:
		fill_text(forger, &request->class.name);
		return 0;
	case HOTSPOT_ASK_INLINED:
	case HOTSPOT_ASK_METHOD:
		fill_text(forger, &request->method.class);
		fill_text(forger, &request->method.name);
		fill_text(forger, &request->method.source);
		request->method.lines_size =
			fill(forger, request->method.lines, sizeof(request->method.lines));
		return 0;
	default:
		return (int)(fill(forger, request->bytes, sizeof(request->bytes)) & INT32_MAX);
	}
}

static void read_code(struct forger *forger, u32 form)
{
	CLEANUP(string_pool_release) struct string_pool strings = {};
	struct java_code *code =
		java_code_read(&forger->reader, &(struct hotspot_code){}, form, &strings);

	for (u32 offset = 0; code && offset <= UINT8_MAX + 1; offset++) {
		const struct java_scope *scope = java_code_find(code, offset);

		for (int depth = 1; scope->caller != JAVA_NO_CALLER; depth++) {
			if (depth == JAVA_MAX_INLINED ||
			    scope->caller >= scope - code->scopes.items || !scope->name[0])
				abort();
			scope = &code->scopes.items[scope->caller];
		}
	}
	java_code_free(code);
}

static void decode_name(struct cursor in, u32 form)
{
	static struct blob_event event = { .key = 1 };
	CLEANUP(blobs_release) struct blobs blobs;

	blobs_init(&blobs, NULL);
	event.form = form;
	event.size = MIN(cursor_left(&in), BLOB_MAX_SIZE);
	if (event.size)
		memcpy(event.bytes, in.at, event.size);
	blobs_add(&blobs, &event, offsetof(struct blob_event, bytes) + event.size);
	free(hotspot_decode_name(&blobs, event.key));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct hotspot_request request;
	struct forger forger = { { &request, ask }, cursor_on(data, size) };
	u8 choice = cursor_byte(&forger.in);
	struct hotspot_layout layout = { .traits = choice & 0x10 ? HOTSPOT_NO_ZERO_BYTES : 0 };
	const char *missing;

	memset(&request, 0, sizeof(request));
	request.traits = layout.traits;
	if (choice % 8 == 0)
		jvm_set_up(&forger.reader, &missing);
	else if (choice % 8 == 1)
		find_java_fields(&forger.reader, &layout);
	else if (choice % 8 == 2)
		decode_name(forger.in, choice >> 5);
	else
		read_code(&forger, choice % 8 == 3 ? HOTSPOT_INTERPRETED : HOTSPOT_COMPILED);
	return 0;
}
