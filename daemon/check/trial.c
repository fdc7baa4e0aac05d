#include "daemon/check/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/base/io.h"
#include "lib/encoding/decoder.h"
#include "lib/protocol/message.h"

#define RATE 499

/* A trial ends with its first success. Only one that fails, or an emulated machine, takes this. */
#define DURATION_NS (20 * NS_PER_SEC)
#define ANSWER_TIMEOUT_MS (120 * 1000)

struct trial {
	const struct feature *feature;
	pid_t child;
	int child_input;
	struct profile *profile;
	struct decoder *decoder;
	struct chunk_reader in;
};

static void trial_release(struct trial *trial)
{
	if (trial->child > 0) {
		kill(trial->child, SIGKILL);
		waitpid(trial->child, NULL, 0);
		features_tidy(trial->child);
	}
	closep(&trial->child_input);
	decoder_free(trial->decoder);
	profile_free(trial->profile);
	chunk_reader_release(&trial->in);
}

/* It begins its work once it has read a byte. */
static int start_child(struct trial *trial)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int input = ends[0];

	trial->child_input = ends[1];
	trial->child = fork();
	if (trial->child)
		return trial->child < 0 ? -errno : 0;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	closep(&trial->child_input);
	if (dup2(input, STDIN_FILENO) >= 0 && read(STDIN_FILENO, &byte, 1) == 1)
		trial->feature->work();
	_exit(EXIT_FAILURE);
}

static void send_request(const struct trial *trial, int connection)
{
	const char *counted = trial->feature->counted;
	AUTO_BUFFER struct buffer out = {};

	stream_add_header(&out);
	message_add(&out,
		    json_pack("{s:s, s:{s:s, s:[i]}, s:i, s:I, s:b, s:o*}", "request", "record",
			      "target", "kind", "processes", "ids", trial->child, "rate", RATE,
			      "duration_ns", (json_int_t)DURATION_NS, "wall", trial->feature->wall,
			      "count", counted ? json_pack("{s:[s]}", "globs", counted) : NULL));
	write_all(connection, out.data, out.size);
}

/* Returns 1 once the feature is shown to work, 0 to go on, or a negative errno. */
static int take_chunk(struct trial *trial, const struct chunk *chunk, struct error *error)
{
	const struct feature *feature = trial->feature;

	if (chunk->type == CHUNK_DATA)
		return decoder_add(trial->decoder, chunk, error)
			       ?: feature->is_shown(trial->profile);

	AUTO_JSON json_t *message = message_parse(chunk);
	const char *reply = message_string(message, "reply");

	if (strcmp(reply, "error") == 0)
		return error_set(error, -EIO, "%s", message_string(message, "message"));
	if (strcmp(message_string(message, "reason"), "targets_gone") == 0)
		return error_set(error, -ECHILD, "%s ended before it had done its work",
				 feature->program ?: "the process to be recorded");
	if (strcmp(reply, "finished") == 0)
		return error_set(error, -ENODATA, "%s", feature->lack);
	if (strcmp(reply, feature->counted ? "counting" : "started") == 0)
		write_all(trial->child_input, "", 1);
	return 0;
}

static int receive(struct trial *trial, int connection, struct error *error)
{
	int ready =
		poll(&(struct pollfd){ .fd = connection, .events = POLLIN }, 1, ANSWER_TIMEOUT_MS);

	if (ready < 0)
		return error_set(error, -errno, "%s", strerror(errno));
	if (!ready)
		return error_set(error, -ETIMEDOUT, "the daemon gave no answer in %d s",
				 ANSWER_TIMEOUT_MS / 1000);
	if (chunk_reader_fill(&trial->in, connection) <= 0)
		return error_set(error, -EPIPE, "the daemon has ended");
	return 0;
}

int trial_run(const struct feature *feature, int connection, struct error *error)
{
	CLEANUP(trial_release) struct trial trial = { .feature = feature, .child_input = -1 };
	struct chunk chunk;
	int r = start_child(&trial);

	if (r < 0)
		return error_set(error, r, "cannot start a process: %s", strerror(-r));
	trial.profile = profile_new();
	trial.decoder = decoder_new(trial.profile);
	send_request(&trial, connection);
	while (r == 0) {
		r = chunk_reader_next(&trial.in, &chunk, error);
		if (r == 0)
			r = receive(&trial, connection, error);
		else if (r > 0)
			r = take_chunk(&trial, &chunk, error);
	}
	return MIN(r, 0);
}
