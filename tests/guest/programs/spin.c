/* Burns CPU time for ever in main > spin_outer > spin_inner, without frame pointers. */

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

int main(void)
{
	for (;;)
		spin_outer();
}
