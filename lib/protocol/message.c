#include "lib/protocol/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

void message_add(struct buffer *out, json_t *message)
{
	AUTO_FREE char *text = allocated(json_dumps(message, JSON_COMPACT));

	chunk_add(out, CHUNK_MESSAGE, text, strlen(text));
	json_decref(message);
}

json_t *message_parse(const struct chunk *chunk)
{
	if (chunk->type != CHUNK_MESSAGE)
		return NULL;

	AUTO_JSON json_t *message = json_loadb((const char *)chunk->payload, chunk->size, 0, NULL);

	return json_is_object(message) ? TAKE_PTR(message) : NULL;
}

const char *message_string(const json_t *message, const char *key)
{
	return json_string_value(json_object_get(message, key)) ?: "";
}

u64 message_number(const json_t *message, const char *key)
{
	return MAX(json_integer_value(json_object_get(message, key)), 0);
}

json_t *message_text(const char *text)
{
	AUTO_FREE char *valid = text_to_utf8(text);

	return allocated(json_string(valid));
}

int socket_address(const char *path, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!path[0])
		return -EINVAL;
	if (strlen(path) >= sizeof(address->sun_path))
		return -ENAMETOOLONG;
	memcpy(address->sun_path, path, strlen(path));
	return 0;
}
