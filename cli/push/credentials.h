/* The secret that push shows to the server. No function here puts it into a message. */
#pragma once

#include "lib/base/base.h"

/* All zero is none. */
struct credentials {
	char *header;	   /* for a token: the whole line, from "Authorization:" */
	char *login;	   /* or USER:PASSWORD */
	bool is_public;	   /* everyone may read the file */
	bool is_from_pipe; /* which can be read only once */
};

/*
 * Replaces `credentials` with those in a file, or for NULL with those that systemd passes, if any.
 * Returns 0, or a negative errno after logging.
 */
int credentials_read(struct credentials *credentials, const char *path);

/* Overwrites the secret wherever `text` has it, as a server's reply may. */
void credentials_hide(const struct credentials *credentials, char *text);

/* Frees them. */
void credentials_release(struct credentials *credentials);
