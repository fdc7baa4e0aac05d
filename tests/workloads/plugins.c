/* plugins MS LIBRARY...: loads each in turn, prints the address of its outer(), and calls that. */
#include <dlfcn.h>

#include "tests/workloads/workload.h"

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*outer)(long) = library ? dlsym(library, "outer") : NULL;

		if (!outer)
			return 1;
		printf("%p\n", outer);
		prctl(PR_SET_NAME, basename(argv[i]));
		outer(number(argv[1]));
		prctl(PR_SET_NAME, "between");
		dlclose(library);
	}
	return 0;
}
