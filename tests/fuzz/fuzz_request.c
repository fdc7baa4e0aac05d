/* A client's message, and the glob in it. */
#include <string.h>

#include "bpf/shared/name_pattern.h"
#include "daemon/server/record_request.h"
#include "daemon/sessions/name_pattern.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_JSON json_t *message = message_parse(
		&(struct chunk){ .type = CHUNK_MESSAGE, .payload = data, .size = size });
	struct recording_request request;
	struct name_pattern pattern;
	struct error error;

	if (record_request_parse(message, 1, &request, &error) == 0 &&
	    name_pattern_compile(request.target.glob, &pattern) &&
	    !strpbrk(request.target.glob, "*?[\\") &&
	    strlen(request.target.glob) < TASK_NAME_SIZE &&
	    !name_pattern_matches(&pattern, request.target.glob))
		abort();
	record_request_release(&request);
	return 0;
}
