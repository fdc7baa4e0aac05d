/* Asks about one JVM. Every answer is untrusted: a process can forge all that it is made of. */
#pragma once

#include "bpf/shared/hotspot.h"
#include "lib/base/cursor.h"

struct jvm_reader {
	struct hotspot_request *request;
	/* Has the request answered in place, and returns its result; -ESRCH if the process is gone.
	 */
	int (*ask)(struct jvm_reader *reader);
};

static inline int jvm_ask(struct jvm_reader *reader, enum hotspot_question question, u32 part,
			  u32 number)
{
	reader->request->question = question;
	reader->request->part = part;
	reader->request->number = number;
	return reader->ask(reader);
}

/* HotSpot's UNSIGNED5: up to five bytes, of which one below 192 is the last. */
static inline u32 cursor_unsigned5(struct cursor *in, u32 traits)
{
	u32 excluded = traits & HOTSPOT_NO_ZERO_BYTES ? 1 : 0, sum = 0;

	for (int i = 0; i < 5; i++) {
		u32 byte = cursor_byte(in);

		sum += (u32)((u64)(byte - MIN(byte, excluded)) << 6 * i);
		if (byte < 192)
			break;
	}
	return sum;
}
