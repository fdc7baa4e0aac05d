/* The messages on thprofd's socket: JSON objects in chunks (docs/protocol.md). */
#pragma once

#include <jansson.h>
#include <sys/un.h>

#include "lib/encoding/chunk.h"

#define DEFAULT_SOCKET_PATH "/run/thprof/thprofd.sock"

/* The members of this group are served like root. */
#define ACCESS_GROUP "thprof"

#define MAX_REQUEST_SIZE (64 * KIB)
#define MAX_TARGET_IDS 4096

#define AUTO_JSON CLEANUP(json_decrefp)

/* Appends a message, and drops the reference to it. */
void message_add(struct buffer *out, json_t *message);

/* The object in a message chunk, or NULL. */
json_t *message_parse(const struct chunk *chunk);

/* The string under a key, or the empty string. */
const char *message_string(const json_t *message, const char *key);

/* The whole number under a key; 0 if it is missing or negative. */
u64 message_number(const json_t *message, const char *key);

/* A JSON string of any bytes: those that are not UTF-8 become U+FFFD. */
json_t *message_text(const char *text);

/* Fills in a socket's address; 0, -EINVAL for an empty path or -ENAMETOOLONG. */
int socket_address(const char *path, struct sockaddr_un *address);
