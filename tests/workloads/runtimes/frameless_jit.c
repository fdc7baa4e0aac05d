/* Generated code for x86-64 that leaves the frame pointer alone, below a function that sets it. */
#include <string.h>
#include <sys/mman.h>

#define FRAME __attribute__((noipa))

static void (*generated)(long);
static volatile char sink;

FRAME void inner(void)
{
	generated(500000000);
	sink++;
}

FRAME void with_frame_pointer(int size)
{
	volatile char *bytes = __builtin_alloca(size);

	bytes[0] = 1;
	inner();
	sink = bytes[0];
}

int main(int count, char **arguments __attribute__((unused)))
{
	static const char countdown[] = "\x48\xff\xcf\x75\xfb\xc3"; /* dec %rdi; jnz back; ret */
	void *page = mmap(NULL, sizeof(countdown), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return 1;
	generated = memcpy(page, countdown, sizeof(countdown));
	with_frame_pointer(count * 100);
	return sink != 1;
}
