/* What people type for the history: a request, a range on two lines, and a segment's name. */
#include <string.h>

#include "cli/sources/history/when.h"
#include "daemon/history/selection.h"
#include "daemon/ipc/segment.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_JSON json_t *message = message_parse(
		&(struct chunk){ .type = CHUNK_MESSAGE, .payload = data, .size = size });
	AUTO_FREE char *text = allocated(strndup(size ? (const char *)data : "", size));
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(selection_release) struct selection selection;
	struct time_range range;
	struct segment_id id;
	struct error error;
	char *until = text;

	if (selection_parse(&selection, message, &error) == 0)
		selection_wants(&selection, profile, 0);
	segment_parse_name(text, &id);
	strsep(&until, "\n");
	if (when_parse_range(text, until, 1800000000 * NS_PER_SEC, &range, &error) == 0)
		when_format(range.since_ns);
	return 0;
}
