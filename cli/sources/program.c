#include "cli/sources/program.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lib/base/alloc.h"

int program_start(struct program *program, char *const *arguments, char *const *environment,
		  int input, bool with_stderr)
{
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	posix_spawn_file_actions_init(&actions);
	if (input >= 0)
		posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (with_stderr)
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);

	int error =
		posix_spawnp(&program->pid, arguments[0], &actions, NULL, arguments, environment);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error) {
		close(ends[0]);
		return -error;
	}
	program->output = allocated(fdopen(ends[0], "r"));
	return 0;
}

bool program_finish(struct program *program)
{
	int status = 0;

	fclose(program->output);
	TEMP_FAILURE_RETRY(waitpid(program->pid, &status, 0));
	return status == 0;
}
