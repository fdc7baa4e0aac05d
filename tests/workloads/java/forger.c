/*
 * Runs generated code in a process that only looks like a JVM: it loads the libjvm.so in argv[1],
 * and points its variables at random bytes from the seed in argv[2]. With OPENJ9 it has that VM's
 * entry point instead.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#ifdef OPENJ9
void J9_CreateJavaVM(void);

void J9_CreateJavaVM(void)
{
}
#endif

#define HEAP_WORDS (1 << 16)

struct field {
	const char *type, *name, *type_of_field;
	int is_static;
	uint64_t offset;
	void *address;
};

/* Pointers into itself and into the generated code, small numbers, and noise. */
static uint64_t heap[HEAP_WORDS];

static void forge(struct field *field, const char *code)
{
	for (size_t i = 0; i < HEAP_WORDS; i++) {
		uint64_t choices[] = { (uintptr_t)&heap[random() % (HEAP_WORDS / 2)],
				       (uintptr_t)&heap[random() % (HEAP_WORDS / 2)],
				       (uintptr_t)code - random() % 4096, random() % 16,
				       (uint64_t)random() << 33 ^ random() };

		heap[i] = choices[random() % 5];
	}
	for (; field->type; field++)
		if (field->is_static)
			field->address = &heap[random() % HEAP_WORDS];
}

int main(int argc, char **argv)
{
	/* mov $0x100000, %ecx; 1: dec %ecx; jnz 1b; ret */
	static const char loop[] = "\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\xc3";
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < sizeof(loop); i++)
		code[i] = loop[i];
	if (argc > 2) {
		struct field **fields = dlsym(dlopen(argv[1], RTLD_NOW), "gHotSpotVMStructs");

		srandom(strtoul(argv[2], NULL, 10));
		forge(*fields, code);
	}
	while (clock() < CLOCKS_PER_SEC / 3)
		((void (*)(void))code)();
	return 0;
}
