/*
 * Burns CPU time for ever in main > spin_outer > spin_inner, without frame pointers. With an
 * argument, it takes short sleeps in main > nap instead.
 */
#include <unistd.h>

static volatile unsigned long counter;

static __attribute__((noinline)) void spin_inner(void)
{
	for (int i = 0; i < 1000000; i++)
		counter++;
}

static __attribute__((noinline)) void spin_outer(void)
{
	spin_inner();
	counter++; /* so that the call is no jump */
}

static __attribute__((noinline)) void nap(void)
{
	usleep(5000);
	counter++;
}

int main(int argc, __attribute__((unused)) char **argv)
{
	for (;;) {
		if (argc > 1)
			nap();
		else
			spin_outer();
	}
}
