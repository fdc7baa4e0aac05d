#include "lib/profile/name_hints.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* Of a longer name only the end is looked at. */
#define MAX_NAME 256

/* How many of the program's own functions, from the innermost, may give a wait its hint. */
#define HINT_DEPTH 6

/* Phrases of whole words, each ended by "|". The first row that has one decides. */
static const struct {
	enum name_hint hint;
	const char *phrases;
} rows[] = {
	{ HINT_NONE,
	  "lock support|lock free|run queued|sem lock|queued synchronizer|lock and do select|" },
	{ HINT_IDLE, "idle|runtime stopm|runtime find runnable|runtime findrunnable|runtime sysmon|"
		     "runtime netpoll|runtime notetsleepg|runtime template thread|"
		     "worker context park|await work|park worker|no work|" },
	{ HINT_SERVER, "http servlet service|do filter|invoke channel read|on half close|" },
	{ HINT_BORROW, "get connection|borrow|checkout|check out|" },
	{ HINT_FETCH,
	  "pop|take|dequeue|blpop|brpop|consume|accept|queue get|queue poll|queue wait|"
	  "receiver recv|get task|get job|get work|get event|get request|get message|next task|"
	  "next job|next work|next event|next request|next message|for work|for task|for job|"
	  "for request|for message|for operation|read command|read request|read packet|"
	  "pq getbyte|handle connections|" },
	{ HINT_LOOP, "main|loop|thread|daemon|forever|" },
	{ HINT_LOCK, "lock|rdlock|wrlock|acquire|" },
	{ HINT_PUT, "push|put|enqueue|submit|send|sendto|sendmsg|sendall|write|writev|connect|" },
	{ HINT_BARRIER, "barrier|" },
	{ HINT_WORK, "request|query|transaction|handle|" },
};

/*
 * Where servers call a script's application, as patterns of a name and a file. Words would not do:
 * the handle_request() of Python's socketserver waits for one. Python before 3.11 names no class.
 */
static const struct {
	enum function_kind kind;
	const char *name, *file;
} dispatchers[] = {
	{ FUNCTION_PYTHON, "*handle_request", "*/gunicorn/workers/*" },
	{ FUNCTION_PYTHON, "*__call__", "*/django/core/handlers/wsgi.py" },
	{ FUNCTION_PYTHON, "*wsgi_app", "*/flask/app.py" },
	{ FUNCTION_PYTHON, "*run_wsgi", "*/werkzeug/serving.py" },
	{ FUNCTION_PYTHON, "*run_application", "*/pywsgi.py" },
	{ FUNCTION_PYTHON, "*execute", "*/waitress/task.py" },
	{ FUNCTION_PYTHON, "*run", "*/wsgiref/handlers.py" },
	{ FUNCTION_RUBY, "*handle_request", "*/puma/*" },
	{ FUNCTION_RUBY, "*process_client", "*/unicorn/http_server.rb" },
	{ FUNCTION_RUBY, "*service", "*/webrick/httpserver.rb" },
	{ FUNCTION_RUBY, "*call", "*/rack/*" },
	{ FUNCTION_RUBY, "*call", "*/rails/engine.rb" },
	{ FUNCTION_JAVASCRIPT, "parserOnIncoming", "node:_http_server" },
};

static const char plumbing[] = "wait|await|sleep|park|unpark|lock|unlock|rdlock|wrlock|"
			       "acquire|release|signal|broadcast|notify|wake|wakeup|post|futex|";

/* "Pool<int>::getTask" becomes " pool get task ". */
static void split_words(const char *name, char *words)
{
	size_t length = strlen(name), skipped = length > MAX_NAME ? length - MAX_NAME : 0;
	char *out = words;
	int nesting = 0;

	*out++ = ' ';
	for (const char *at = name; *at; at++) {
		/* Rust's "<Type as Trait>::method" is no list of template arguments. */
		nesting += *at == '<' && at > name ? 1 : *at == '>' && nesting ? -1 : 0;
		if (at < name + skipped)
			continue;

		bool is_letter = !nesting && isalpha((u8)*at);
		bool starts_word = isupper((u8)*at) && at > name &&
				   (islower((u8)at[-1]) || islower((u8)at[1]));

		if ((!is_letter || starts_word) && out[-1] != ' ')
			*out++ = ' ';
		if (is_letter)
			*out++ = (char)tolower((u8)*at);
	}
	*out++ = ' ';
	*out = '\0';
}

static bool has_phrase(const char *words, const char *phrases)
{
	size_t size = strlen(words);

	for (const char *end; (end = strchr(phrases, '|')); phrases = end + 1)
		for (const char *at = words;
		     (at = memmem(at + 1, words + size - at - 1, phrases, end - phrases));)
			if (at[-1] == ' ' && at[end - phrases] == ' ')
				return true;
	return false;
}

/* An address, or a name in the kernel, says nothing about the program. */
static const char *telling_name(const struct profile *profile, u32 id)
{
	const struct profile_function *function = profile_function(profile, id);

	if (function->flags & FUNCTION_UNNAMED || function->kind == FUNCTION_KERNEL ||
	    function->kind == FUNCTION_MARKER)
		return "";
	return profile_string(profile, function->name);
}

/* The last part of a qualified name, such as a method's name without its class. */
static const char *last_part(const char *name)
{
	const char *part = name;

	for (const char *at = name; *at && *at != '<'; at++)
		if (strchr(":.#", *at) && (isalpha((u8)at[1]) || at[1] == '_'))
			part = at + 1;
	return part;
}

static bool is_dispatcher(const struct profile *profile, u32 id)
{
	const struct profile_function *function = profile_function(profile, id);

	for (size_t i = 0; i < ARRAY_SIZE(dispatchers); i++)
		if (function->kind == dispatchers[i].kind &&
		    fnmatch(dispatchers[i].name, profile_string(profile, function->name), 0) == 0 &&
		    fnmatch(dispatchers[i].file, profile_string(profile, function->file), 0) == 0)
			return true;
	return false;
}

enum name_hint name_hint(const struct profile *profile, u32 function)
{
	const char *name = telling_name(profile, function);
	char words[2 * MAX_NAME + 3], method[2 * MAX_NAME + 3];

	if (is_dispatcher(profile, function))
		return HINT_SERVER;
	split_words(name, words);
	split_words(last_part(name), method);
	/* "ThreadPool::submit" is no thread's main function. */
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (has_phrase(rows[i].hint == HINT_LOOP ? method : words, rows[i].phrases))
			return rows[i].hint;
	return HINT_NONE;
}

bool hint_search_is_near(const struct hint_search *search)
{
	return !search->is_done && search->own < HINT_DEPTH;
}

bool hint_search_add(struct hint_search *search, enum name_hint hint, bool is_own)
{
	enum name_hint before = search->hint;
	bool is_near = hint_search_is_near(search);

	search->own += is_own;
	search->is_done |= hint == HINT_LOOP;
	if (hint == HINT_SERVER ? before == HINT_LOCK || before == HINT_SERVER
				: !is_near || !hint || hint == HINT_LOOP)
		return false;
	/* The innermost one that says more than HINT_WORK holds, unless its queue is a pool's. */
	if (hint != HINT_SERVER && before && before != HINT_WORK &&
	    (before != HINT_FETCH || hint != HINT_BORROW))
		return false;
	search->hint = hint == HINT_BORROW ? HINT_LOCK : hint;
	return true;
}

bool name_is_plumbing(const struct profile *profile, u32 function)
{
	char words[2 * MAX_NAME + 3];

	split_words(telling_name(profile, function), words);
	return has_phrase(words, plumbing);
}
