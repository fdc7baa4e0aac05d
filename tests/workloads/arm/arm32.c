/* A 32-bit program that needs no C library: it spins for 200 ms of CPU time. */
#define SYSCALL_EXIT 1
#define SYSCALL_CLOCK_GETTIME 263
#define CLOCK_THREAD_CPUTIME_ID 3

static long system_call(long number, long first, long second)
{
	register long r7 __asm__("r7") = number, r0 __asm__("r0") = first;
	register long r1 __asm__("r1") = second;

	__asm__ volatile("svc #0" : "+r"(r0) : "r"(r7), "r"(r1) : "memory");
	return r0;
}

__attribute__((noinline)) static void inner(void)
{
	for (long i = 0; i < 1000000; i++)
		__asm__ volatile("");
}

void _start(void)
{
	long now[2] = {};

	while (!now[0] && now[1] < 200000000) {
		inner();
		system_call(SYSCALL_CLOCK_GETTIME, CLOCK_THREAD_CPUTIME_ID, (long)now);
	}
	system_call(SYSCALL_EXIT, 0, 0);
}
