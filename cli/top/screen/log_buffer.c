#include "cli/top/screen/log_buffer.h"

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
	} entries[LOG_BUFFER_LINES];
	size_t count;
	char message[LINE_SIZE];
	u64 message_ns;
	char unfinished[LINE_SIZE];
	size_t unfinished_size;
	bool after_return;
	bool is_open;
	int lent[STREAMS];
} log_buffer;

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
	struct entry *entry = &log_buffer.entries[log_buffer.count++ % LOG_BUFFER_LINES];

	memcpy(entry->text, text, size);
	entry->text[size] = '\0';
	entry->is_own = is_own;
	if (!log_buffer.is_open)
		print_entry(entry);
}

static void take_message(const char *prefix, const char *line)
{
	snprintf(log_buffer.message, LINE_SIZE, "%s%s", prefix, line);
	log_buffer.message_ns = now_ns();
	add(log_buffer.message, strlen(log_buffer.message), true);
}

int log_buffer_open(void)
{
	if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
		return log_error(-errno, "cannot make a pipe: %s", strerror(errno));
	log_buffer.is_open = true;
	log_divert(take_message);
	return 0;
}

void log_buffer_lend_streams(void)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	for (int fd = 0; fd < STREAMS; fd++) {
		log_buffer.lent[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STREAMS) : -1;
		if (log_buffer.lent[fd] >= 0)
			dup2(fd == STDIN_FILENO ? nothing : ends[1], fd);
	}
}

void log_buffer_return_streams(void)
{
	for (int fd = 0; fd < STREAMS; fd++) {
		if (log_buffer.lent[fd] >= 0)
			dup2(log_buffer.lent[fd], fd);
		closep(&log_buffer.lent[fd]);
	}
	closep(&ends[1]);
}

int log_buffer_source(void)
{
	return ends[0];
}

static void end_line(void)
{
	add(log_buffer.unfinished, log_buffer.unfinished_size, false);
	log_buffer.unfinished_size = 0;
}

/* What follows a carriage return replaces its line, as a progress bar expects. */
static void take_byte(char byte)
{
	if (byte == '\n') {
		end_line();
	} else if (byte != '\r') {
		if (log_buffer.after_return)
			log_buffer.unfinished_size = 0;
		if (log_buffer.unfinished_size == LINE_SIZE - 1)
			end_line();
		log_buffer.unfinished[log_buffer.unfinished_size++] = byte ?: ' ';
	}
	log_buffer.after_return = byte == '\r';
}

static void stop_reading(void)
{
	if (log_buffer.unfinished_size)
		end_line();
	closep(&ends[0]);
}

bool log_buffer_read(void)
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
void log_buffer_drain(void)
{
	for (int i = 0; i < LAST_READS && log_buffer_read(); i++)
		;
	stop_reading();
}

size_t log_buffer_count(void)
{
	return log_buffer.count;
}

const char *log_buffer_line(size_t number)
{
	return log_buffer.entries[number % LOG_BUFFER_LINES].text;
}

const char *log_buffer_message(u64 *time_ns)
{
	*time_ns = log_buffer.message_ns;
	return log_buffer.message;
}

void log_buffer_close(void)
{
	size_t first = log_buffer.count - MIN(log_buffer.count, LOG_BUFFER_LINES);

	if (!log_buffer.is_open)
		return;
	log_buffer.is_open = false;
	log_divert(NULL);
	if (first)
		log_info("%zu earlier lines of output were not kept", first);
	for (size_t i = first; i < log_buffer.count; i++)
		print_entry(&log_buffer.entries[i % LOG_BUFFER_LINES]);
}
