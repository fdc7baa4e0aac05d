#include "cli/top/screen/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define LINE_SIZE 512
#define STREAMS 3
#define LAST_READS 16

/* Nothing here allocates, so that "out of memory" gets through. */
static struct {
	struct entry {
		char text[LINE_SIZE];
		bool is_own;
	} entries[JOURNAL_LINES];
	size_t count;
	char message[LINE_SIZE];
	u64 message_ns;
	char unfinished[LINE_SIZE];
	size_t unfinished_size;
	bool after_return;
	bool is_open;
	int lent[STREAMS];
} journal;

static int ends[2] = { -1, -1 };

static void print_entry(struct entry *entry)
{
	text_make_printable(entry->text);
	if (entry->is_own)
		log_info("%s", entry->text);
	else
		dprintf(STDOUT_FILENO, "%s\n", entry->text);
}

static void add(const char *text, size_t size, bool is_own)
{
	struct entry *entry = &journal.entries[journal.count++ % JOURNAL_LINES];

	memcpy(entry->text, text, size);
	entry->text[size] = '\0';
	entry->is_own = is_own;
	if (!journal.is_open)
		print_entry(entry);
}

static void take_message(const char *prefix, const char *line)
{
	snprintf(journal.message, LINE_SIZE, "%s%s", prefix, line);
	journal.message_ns = now_ns();
	add(journal.message, strlen(journal.message), true);
}

int journal_open(void)
{
	if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
		return log_error(-errno, "cannot make a pipe: %s", strerror(errno));
	journal.is_open = true;
	log_divert(take_message);
	return 0;
}

void journal_lend_streams(void)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	for (int fd = 0; fd < STREAMS; fd++) {
		journal.lent[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STREAMS) : -1;
		if (journal.lent[fd] >= 0)
			dup2(fd == STDIN_FILENO ? nothing : ends[1], fd);
	}
}

void journal_return_streams(void)
{
	for (int fd = 0; fd < STREAMS; fd++) {
		if (journal.lent[fd] >= 0)
			dup2(journal.lent[fd], fd);
		closep(&journal.lent[fd]);
	}
	closep(&ends[1]);
}

int journal_source(void)
{
	return ends[0];
}

static void end_line(void)
{
	add(journal.unfinished, journal.unfinished_size, false);
	journal.unfinished_size = 0;
}

/* What follows a carriage return replaces its line, as a progress bar expects. */
static void take_byte(char byte)
{
	if (byte == '\n') {
		end_line();
	} else if (byte != '\r') {
		if (journal.after_return)
			journal.unfinished_size = 0;
		if (journal.unfinished_size == LINE_SIZE - 1)
			end_line();
		journal.unfinished[journal.unfinished_size++] = byte ?: ' ';
	}
	journal.after_return = byte == '\r';
}

static void stop_reading(void)
{
	if (journal.unfinished_size)
		end_line();
	closep(&ends[0]);
}

bool journal_read(void)
{
	char bytes[64 * KIB];
	ssize_t size = read(ends[0], bytes, sizeof(bytes));

	for (ssize_t i = 0; i < size; i++)
		take_byte(bytes[i]);
	if (size == 0)
		stop_reading();
	return size > 0;
}

/* A command that is gone has left at most a pipe's worth of output; its descendants may go on. */
void journal_drain(void)
{
	for (int i = 0; i < LAST_READS && journal_read(); i++)
		;
	stop_reading();
}

size_t journal_count(void)
{
	return journal.count;
}

const char *journal_line(size_t number)
{
	return journal.entries[number % JOURNAL_LINES].text;
}

const char *journal_message(u64 *time_ns)
{
	*time_ns = journal.message_ns;
	return journal.message;
}

void journal_close(void)
{
	size_t first = journal.count - MIN(journal.count, JOURNAL_LINES);

	if (!journal.is_open)
		return;
	journal.is_open = false;
	log_divert(NULL);
	if (first)
		log_info("%zu earlier lines of output were not kept", first);
	for (size_t i = first; i < journal.count; i++)
		print_entry(&journal.entries[i % JOURNAL_LINES]);
}
