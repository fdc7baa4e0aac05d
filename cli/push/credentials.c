#include "cli/push/credentials.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define MAX_FILE_SIZE (64 * KIB)
#define WHITE_SPACE " \t\r\n"

/* Moves *text past a word, in any case, and the blanks after it. */
static bool skip(char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	*text += strspn(*text, " ");
	return true;
}

static const char *take_token(struct credentials *credentials, const char *scheme,
			      const char *token)
{
	for (const char *at = token; *at; at++)
		if ((u8)*at <= ' ' || (u8)*at > '~' || strchr("\"'", *at))
			return "its token has a blank, a quote or a character that is not ASCII";
	credentials->header = xasprintf("Authorization: %s %s", scheme, token);
	return NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse(struct credentials *credentials, char *line)
{
	AUTO_FREE char *printable = xstrdup(line);

	text_make_printable(printable);
	if (!*line)
		return "it is empty";
	if (strpbrk(line, "\r\n"))
		return "it has more than one line";
	if (strcmp(line, printable) != 0)
		return "it has a control character, or is not UTF-8";
	skip(&line, "Authorization: ");
	if (skip(&line, "Basic "))
		return take_token(credentials, "Basic", line);
	if (skip(&line, "Bearer ") || !strchr(line, ':'))
		return take_token(credentials, "Bearer", line);

	const char *colon = strchr(line, ':');

	if (strchr("\"'", *line))
		return "it begins with a quote";
	if (colon[1] == ' ' || (colon > line && colon[-1] == ' '))
		return "it has a blank beside the colon";

	credentials->login = xstrdup(line);
	return NULL;
}

static char *trim(char *text)
{
	text += text_mark_length(text);
	text += strspn(text, WHITE_SPACE);
	for (char *end = text + strlen(text); end > text && strchr(WHITE_SPACE, end[-1]);)
		*--end = '\0';
	return text;
}

static int read_file(struct credentials *credentials, const char *path, bool is_optional)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	AUTO_FREE char *text = xcalloc(MAX_FILE_SIZE + 1, 1);
	size_t size = file ? fread(text, 1, MAX_FILE_SIZE, file) : 0;
	struct stat status;

	if (!file && errno == ENOENT && is_optional)
		return 0;
	/* The name is not quoted either: it may be the secret itself, given by mistake. */
	if (!file || ferror(file) || fstat(fileno(file), &status) < 0)
		return log_error(-EIO, "cannot read the file that --credentials names: %s",
				 strerror(errno));

	bool is_text = size < MAX_FILE_SIZE && strlen(text) == size;
	char *line = trim(text);

	if (is_text && !*line && is_optional)
		return 0;

	const char *fault =
		is_text ? parse(credentials, line) : "it is no UTF-8 text of under 64 KiB";

	if (fault)
		return log_error(
			-EINVAL,
			"cannot use the credentials in %s: %s; write one line, USER:PASSWORD or a token",
			path, fault);
	credentials->is_public = S_ISREG(status.st_mode) && status.st_mode & S_IROTH;
	credentials->is_from_pipe = !S_ISREG(status.st_mode);
	return 0;
}

int credentials_read(struct credentials *credentials, const char *path)
{
	const char *folder = getenv("CREDENTIALS_DIRECTORY");
	AUTO_FREE char *passed = folder ? xasprintf("%s/credentials", folder) : NULL;

	if (credentials->is_from_pipe)
		return 0;
	credentials_release(credentials);
	return path || passed ? read_file(credentials, path ?: passed, !path) : 0;
}

static void hide(char *text, const char *secret)
{
	for (size_t length = strlen(secret); length && (text = strstr(text, secret));
	     text += length)
		memset(text, '*', length);
}

void credentials_hide(const struct credentials *credentials, char *text)
{
	if (credentials->header)
		hide(text, strrchr(credentials->header, ' ') + 1);
	if (!credentials->login)
		return;
	hide(text, strchr(credentials->login, ':') + 1);
	/* libcurl has encoded the login, and a server may quote the header. */
	for (char *at = text; (at = strstr(at, "Basic "));) {
		at += strlen("Basic ");
		memset(at, '*', strcspn(at, WHITE_SPACE));
	}
}

void credentials_release(struct credentials *credentials)
{
	free(credentials->header);
	free(credentials->login);
	*credentials = (struct credentials){};
}
