/* Python from libpython, with its thread states where only the interpreter's list has them. */
#include <pthread.h>

#define KEYS_IN_DESCRIPTOR 32

int Py_BytesMain(int count, char **arguments);

int main(int count, char **arguments)
{
	pthread_key_t key;

	for (int i = 0; i < KEYS_IN_DESCRIPTOR; i++)
		pthread_key_create(&key, NULL);
	return Py_BytesMain(count, arguments);
}
