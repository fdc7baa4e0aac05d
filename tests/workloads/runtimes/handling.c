/* Computes in a signal handler. */
#include <signal.h>

static void handler(int number)
{
	for (volatile int i = number; i < 100000000; i++)
		;
}

int main(void)
{
	signal(SIGUSR1, handler);
	return raise(SIGUSR1);
}
