#include "daemon/runtimes/hotspot/code.h"

#include "daemon/runtimes/hotspot/flow.h"
#include "daemon/runtimes/hotspot/methods.h"
#include "lib/base/buffer.h"

/* Of one nmethod. The largest real ones have a tenth of each. */
#define MAX_PART_SIZE MIB
#define MAX_METHODS 2048

#define PC_DESC_SIZE 16

struct known_method {
	u32 number, is_read;
	struct java_method method;
};

struct known_scope {
	u32 offset;
	u32 id, depth; /* the id is 0 for one that cannot be read */
};

/* An nmethod that is being read. */
struct decoder {
	struct jvm_reader *reader;
	struct string_pool *strings;
	struct java_code *code;
	struct buffer pcs, scopes, instructions;
	struct pool methods, known_scopes;
};

static u32 add_scope(struct java_code *code, const struct java_method *method, u32 line, u32 caller)
{
	VECTOR_PUSH(&code->scopes, (struct java_scope){ method->name, method->file, line, caller });
	return code->scopes.count - 1;
}

void java_ranges_add(java_ranges *ranges, u32 last, u32 scope)
{
	struct java_range *before = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

	if (before && last <= before->last)
		return;
	if (before && before->scope == scope)
		before->last = last;
	else
		VECTOR_PUSH(ranges, (struct java_range){ last, scope });
}

static bool read_bytes(struct jvm_reader *reader, enum hotspot_question question,
		       struct buffer *bytes)
{
	for (;;) {
		int left = jvm_ask(reader, question, 0, bytes->size);

		if (left < 0 || bytes->size + left > MAX_PART_SIZE)
			return false;
		buffer_add(bytes, reader->request->bytes, MIN(left, HOTSPOT_ANSWER_SIZE));
		if (left <= HOTSPOT_ANSWER_SIZE)
			return true;
	}
}

/* The number 0 is the nmethod's own. NULL if it cannot be read. */
static const struct java_method *find_method(struct decoder *decoder, u32 number)
{
	if (decoder->methods.count >= MAX_METHODS &&
	    pool_find(&decoder->methods, &number) == POOL_NONE)
		return NULL;

	struct known_method *known = pool_get(&decoder->methods, &number);

	if (!known->is_read && jvm_ask(decoder->reader, HOTSPOT_ASK_INLINED, 0, number) == 0)
		known->method = java_method_of(decoder->reader, decoder->strings);
	known->is_read = true;
	return known->method.name ? &known->method : NULL;
}

/* A scope begins with the offset of its caller's, its method's number, and its bytecode plus one.
 */
struct raw_scope {
	u32 offset, caller, method, bytecode;
};

static struct raw_scope raw_scope_at(const struct decoder *decoder, u32 offset)
{
	struct cursor in = cursor_on(decoder->scopes.data, decoder->scopes.size);
	u32 traits = decoder->reader->request->traits;
	struct raw_scope scope = { .offset = offset };

	cursor_slice(&in, offset);
	scope.caller = cursor_unsigned5(&in, traits);
	scope.method = cursor_unsigned5(&in, traits);
	scope.bytecode = cursor_unsigned5(&in, traits);
	scope.method = in.failed ? 0 : scope.method;
	return scope;
}

/* The id of the scope at an offset, with all its callers; or 0. */
static u32 decode_scope(struct decoder *decoder, u32 offset)
{
	struct raw_scope chain[JAVA_MAX_INLINED];
	struct known_scope caller = { .id = JAVA_NO_CALLER };
	size_t count = 0;

	for (; offset; offset = chain[count++].caller) {
		u32 known = pool_find(&decoder->known_scopes, &offset);

		if (known != POOL_NONE) {
			caller = *(struct known_scope *)pool_at(&decoder->known_scopes, known);
			break;
		}
		if (count == ARRAY_SIZE(chain)) {
			caller.id = 0;
			break;
		}
		chain[count] = raw_scope_at(decoder, offset);
	}
	while (count--) {
		const struct raw_scope *raw = &chain[count];
		const struct java_method *method =
			caller.id && raw->method && caller.depth < JAVA_MAX_INLINED
				? find_method(decoder, raw->method)
				: NULL;
		u32 line = method ? java_method_line(method, MAX(raw->bytecode, 1) - 1) : 0;

		caller = (struct known_scope){
			raw->offset, method ? add_scope(decoder->code, method, line, caller.id) : 0,
			caller.depth + 1
		};
		*(struct known_scope *)pool_get(&decoder->known_scopes, &raw->offset) = caller;
	}
	return caller.id;
}

/* A PcDesc has the scope of the instruction that ends at its offset. */
static void decode_ranges(struct decoder *decoder)
{
	struct cursor in = cursor_on(decoder->pcs.data, decoder->pcs.size);
	java_ranges noted = {}, *ranges = &decoder->code->ranges;

	while (cursor_left(&in) >= PC_DESC_SIZE) {
		struct cursor record = cursor_slice(&in, PC_DESC_SIZE);
		u32 last = cursor_fixed(&record, sizeof(u32)),
		    scope = cursor_fixed(&record, sizeof(u32));

		if (scope && last <= INT32_MAX)
			VECTOR_PUSH(&noted,
				    (struct java_range){ last, decode_scope(decoder, scope) });
	}
	java_ranges_add(ranges, 0, 0);
	if (noted.count && read_bytes(decoder->reader, HOTSPOT_ASK_CODE, &decoder->instructions))
		flow_spread_scopes(decoder->instructions.data, decoder->instructions.size,
				   decoder->reader->request->traits, &noted, ranges);
	/* Those that are left lie among the stubs. */
	for (size_t i = 0; i < noted.count; i++)
		java_ranges_add(ranges, noted.items[i].last, noted.items[i].scope);
	free(noted.items);
}

static void read_compiled(struct jvm_reader *reader, struct java_code *code,
			  struct string_pool *strings)
{
	struct decoder decoder = {
		.reader = reader,
		.strings = strings,
		.code = code,
		.methods = POOL_KEYED(struct known_method, is_read),
		.known_scopes = POOL_KEYED(struct known_scope, id),
	};
	const struct java_method *own = find_method(&decoder, 0);

	if (own)
		add_scope(code, own, 0, JAVA_NO_CALLER);
	if (own && read_bytes(reader, HOTSPOT_ASK_PCS, &decoder.pcs) &&
	    read_bytes(reader, HOTSPOT_ASK_SCOPES, &decoder.scopes))
		decode_ranges(&decoder);
	for (u32 id = 0; id < decoder.methods.count; id++)
		free(((struct known_method *)pool_at(&decoder.methods, id))->method.lines.items);
	pool_release(&decoder.methods);
	pool_release(&decoder.known_scopes);
	buffer_release(&decoder.pcs);
	buffer_release(&decoder.instructions);
	buffer_release(&decoder.scopes);
}

static bool has_same_marks(const struct hotspot_identity *sampled,
			   const struct hotspot_identity *read)
{
	for (size_t i = 0; i < ARRAY_SIZE(sampled->marks); i++)
		if (sampled->marks[i] && sampled->marks[i] != read->marks[i])
			return false;
	return true;
}

static void read_interpreted(struct jvm_reader *reader, struct java_code *code,
			     struct string_pool *strings)
{
	const struct hotspot_request *request = reader->request;

	if (jvm_ask(reader, HOTSPOT_ASK_METHOD, 0, 0) < 0 ||
	    !has_same_marks(&request->code, &request->method.identity))
		return;

	struct java_method method = java_method_of(reader, strings);
	u32 scope = add_scope(code, &method, 0, JAVA_NO_CALLER);

	for (size_t i = 0; i < method.lines.count; i++) {
		if (method.lines.items[i].start)
			java_ranges_add(&code->ranges, method.lines.items[i].start - 1, scope);
		scope = add_scope(code, &method, method.lines.items[i].line, JAVA_NO_CALLER);
	}
	java_ranges_add(&code->ranges, UINT32_MAX, scope);
	free(method.lines.items);
}

#define VECTOR_TRIM(vector)                                                                        \
	((vector)->capacity = MAX((vector)->count, 1),                                             \
	 (vector)->items =                                                                         \
		 xreallocarray((vector)->items, (vector)->capacity, sizeof(*(vector)->items)))

struct java_code *java_code_read(struct jvm_reader *reader, const struct hotspot_code *wanted,
				 u32 form, struct string_pool *strings)
{
	struct java_code *code = xcalloc(1, sizeof(*code));

	code->first_offset = wanted->first_offset;
	reader->request->code = wanted->identity;
	if (form == HOTSPOT_COMPILED)
		read_compiled(reader, code, strings);
	else
		read_interpreted(reader, code, strings);
	if (!code->scopes.count) {
		java_code_free(code);
		return NULL;
	}
	VECTOR_TRIM(&code->scopes);
	VECTOR_TRIM(&code->ranges);
	return code;
}

void java_code_free(struct java_code *code)
{
	if (!code)
		return;
	free(code->scopes.items);
	free(code->ranges.items);
	free(code);
}

size_t java_code_bytes(const struct java_code *code)
{
	return sizeof(*code) + code->scopes.count * sizeof(struct java_scope) +
	       code->ranges.count * sizeof(struct java_range);
}

const struct java_scope *java_code_find(const struct java_code *code, u32 offset)
{
	size_t low = 0, high = code->ranges.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (code->ranges.items[middle].last < (u64)code->first_offset + offset)
			low = middle + 1;
		else
			high = middle;
	}
	return &code->scopes.items[low < code->ranges.count ? code->ranges.items[low].scope : 0];
}
