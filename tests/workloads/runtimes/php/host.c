/*
 * Runs a script with libphp in a second thread, while the first is busy in that library too.
 * Usage: host SCRIPT ARGUMENT...
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

/* From PHP's headers, which the tests do not need otherwise. */
extern char executor_globals[];
int php_embed_init(int count, char **arguments);
void php_embed_shutdown(void);
void zend_stream_init_filename(void *handle, const char *path);
int php_execute_script(void *handle);
unsigned long zend_hash_func(const char *text, size_t size);

static int argument_count;
static atomic_bool is_done;

static void *run_script(void *arguments)
{
	long handle[64];

	php_embed_init(argument_count, arguments);
	zend_stream_init_filename(handle, *(char **)arguments);
	php_execute_script(handle);
	php_embed_shutdown();
	is_done = 1;
	return NULL;
}

int main(int argc, char **argv)
{
	static char text[1 << 16];
	pthread_t thread;

	/* As PHP_EMBED_START_BLOCK does, this moves the variable into the program. */
	text[0] = executor_globals[0];
	argument_count = argc - 1;
	pthread_create(&thread, NULL, run_script, argv + 1);
	while (!is_done)
		zend_hash_func(text, sizeof(text));
	return pthread_join(thread, NULL);
}
