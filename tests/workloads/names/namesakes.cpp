// Functions whose names differ only in what a demangler is apt to drop.
#include <ctime>

#define SPIN                                                                                       \
	for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)                          \
		for (volatile int i = 0; i < 20000; i = i + 1)

namespace mesh
{
__attribute__((noinline)) void refine()
{
#pragma omp parallel num_threads(1)
	SPIN;
#pragma omp parallel num_threads(1)
	SPIN;
}

__attribute__((noinline)) void locals()
{
	{
		struct Pass {
			__attribute__((noipa)) static void run()
			{
				SPIN;
			}
		};
		Pass::run();
	}
	{
		struct Pass {
			__attribute__((noipa)) static void run()
			{
				SPIN;
			}
		};
		Pass::run();
	}
}
} // namespace mesh

// The symbols that GCC gives to copies of functions: two of one, and the only one of another.
void first() asm("_ZN4mesh5twiceEi.constprop.0");
void second() asm("_ZN4mesh5twiceEi.constprop.1");
void only() asm("_ZN4mesh4onceEi.isra.0");

__attribute__((noipa)) void first()
{
	SPIN;
}

__attribute__((noipa)) void second()
{
	SPIN;
}

__attribute__((noipa)) void only()
{
	SPIN;
}

int main()
{
	mesh::refine();
	mesh::locals();
	first();
	second();
	only();
}
