/* Each scenario spends its time in one kind of frame that is hard to walk. */
#include <alloca.h>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "tests/workloads/machine.h"
#include "tests/workloads/workload.h"

#define MS 250
#define TURNS 100000

/* In frames_x86_64.S or frames_arm64.S. */
void bare_assembly(long turns, void (*callback)(void));
void realigning_assembly(long turns, void (*callback)(void));
void saved_sp_assembly(long turns, void (*callback)(void));
void anchored_assembly(long turns, void (*callback)(void));
void lying_assembly(long turns, void (*callback)(void));
void zeroing_assembly(long turns, void (*callback)(void));
void jump_to_fiber(void *top, void (*fiber)(void), void (*return_address)(void));
void call_fiber(void *top, void (*fiber)(void));
void after_fiber(void);
void interrupted(void);

static void run_named(char **arguments);

FRAME void leaf(void)
{
	spin(TURNS);
}

FRAME void hot(void)
{
	FOR_MS (MS)
		leaf();
}

FRAME void through_plt(char **arguments __attribute__((unused)))
{
	FOR_MS (MS * 2)
		for (int i = 0; i < TURNS; i++)
			gnu_get_libc_release();
}

FRAME void in_vdso(char **arguments __attribute__((unused)))
{
	struct timespec now;

	FOR_MS (MS)
		for (int i = 0; i < 1000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME void handler(int signal_number __attribute__((unused)))
{
	hot();
}

FRAME void on_fault(int signal_number, siginfo_t *info __attribute__((unused)), void *context)
{
	handler(signal_number);
	SKIP_FAULT((ucontext_t *)context);
}

FRAME void in_signal(char **arguments)
{
	stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	if (*arguments)
		sigaltstack(&stack, NULL);
	sigaction(SIGILL, &action, NULL);
	interrupted();
	free(stack.ss_sp);
}

/* Nearly all of its instructions are its prologue and epilogue. */
FRAME void all_saves(void)
{
	__asm__ volatile("" ::: SAVED_REGISTERS);
}

__attribute__((optimize("no-omit-frame-pointer"))) FRAME void with_frame_pointer(void)
{
	all_saves();
}

FRAME void in_prologues(char **arguments __attribute__((unused)))
{
	FOR_MS (MS)
		for (int i = 0; i < TURNS; i++)
			with_frame_pointer();
}

__attribute__((noreturn)) FRAME void never_returns(void)
{
	hot();
	_exit(0);
}

/* Its call is its last instruction, so the return address lies outside it. */
FRAME void ends_in_call(char **arguments __attribute__((unused)))
{
	never_returns();
}

FRAME void large_frame(void)
{
	char space[3 << 20];

	__asm__ volatile("" : : "r"(space) : "memory");
	hot();
}

FRAME void variable_frame(size_t size)
{
	_Alignas(256) char aligned[256];

	__asm__ volatile("" : : "r"(alloca(size)), "r"(aligned) : "memory");
	large_frame();
}

FRAME void in_large_frames(char **arguments __attribute__((unused)))
{
	variable_frame(100000);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME void recurse(long depth)
{
	char space[32];

	__asm__ volatile("" : : "r"(space) : "memory");
	if (depth > 1)
		recurse(depth - 1);
	else
		hot();
}

FRAME void in_recursion(char **arguments)
{
	recurse(number(arguments[0]));
}

FRAME void in_assembly(char **arguments)
{
	static void (*const functions[])(long, void (*)(void)) = {
		bare_assembly,	   realigning_assembly, saved_sp_assembly,
		anchored_assembly, lying_assembly,	zeroing_assembly,
	};

	FOR_MS (MS)
		functions[number(arguments[0])](TURNS, leaf);
}

FRAME void in_loader(char **arguments __attribute__((unused)))
{
	FOR_MS (MS) {
		void *library = dlopen("libm.so.6", RTLD_NOW);

		check(library != NULL, "dlopen");
		dlclose(library);
	}
}

static jmp_buf landing;

FRAME void jumps_back(void)
{
	_longjmp(landing, 1);
}

FRAME void in_longjmp(char **arguments __attribute__((unused)))
{
	static long long end;
	static int turn;

	end = thread_cpu_ns() + MS * 1000000LL;
	while (++turn % 1000 || thread_cpu_ns() < end)
		if (!_setjmp(landing))
			jumps_back();
}

CALLS_GENERATED_CODE FRAME void in_generated_code(char **arguments __attribute__((unused)))
{
	static const uint32_t code[] = CALL_ARGUMENT(64);
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(page != MAP_FAILED, "mmap");
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, (char *)page + sizeof(code));
	((void (*)(void (*)(void)))page)(hot);
}

FRAME void in_system_call(char **arguments __attribute__((unused)))
{
	static char bytes[1 << 16];

	FOR_MS (MS)
		check(syscall(SYS_getrandom, bytes, sizeof(bytes), 0) > 0, "getrandom");
}

FRAME void in_coroutine(char **arguments __attribute__((unused)))
{
	static char stack[1 << 16];
	ucontext_t caller, coroutine;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, hot, 0);
	swapcontext(&caller, &coroutine);
}

FRAME void fiber(void)
{
	hot();
	_exit(0);
}

/* The top of a stack that has seen use, as has the memory above it. */
static void *used_stack(void)
{
	const size_t words = 1 << 14;
	char **stack = aligned_alloc(16, words * sizeof(*stack));

	for (size_t i = 0; i < words; i++)
		stack[i] = i % 2 ? (char *)in_vdso + 8 : (char *)&stack[i + 2];
	return &stack[words / 2];
}

FRAME void in_fiber(char **arguments)
{
	if (strcmp(arguments[0], "called") == 0)
		call_fiber(used_stack(), fiber);
	jump_to_fiber(used_stack(), fiber, strcmp(arguments[0], "zero") == 0 ? NULL : after_fiber);
}

FRAME int cloned(void *argument __attribute__((unused)))
{
	hot();
	return 0;
}

FRAME void in_bare_clone(char **arguments __attribute__((unused)))
{
	check(waitpid(clone(cloned, used_stack(), CLONE_VM | SIGCHLD, NULL), NULL, 0) > 0, "clone");
}

FRAME void *in_thread(void *arguments)
{
	run_named(arguments);
	return NULL;
}

/* Runs the scenario that follows in a thread. */
FRAME void in_new_thread(char **arguments)
{
	pthread_join(start_thread_at(in_thread, arguments), NULL);
}

FRAME void *brief(void *argument)
{
	return argument;
}

FRAME void in_thread_creation(char **arguments __attribute__((unused)))
{
	FOR_MS (MS)
		pthread_join(start_thread_at(brief, NULL), NULL);
}

static const struct scenario scenarios[] = {
	{ "plt", through_plt },
	{ "vdso", in_vdso },
	{ "signal", in_signal },
	{ "prologues", in_prologues },
	{ "noreturn", ends_in_call },
	{ "large", in_large_frames },
	{ "recursion", in_recursion },
	{ "assembly", in_assembly },
	{ "loader", in_loader },
	{ "longjmp", in_longjmp },
	{ "generated", in_generated_code },
	{ "syscall", in_system_call },
	{ "coroutine", in_coroutine },
	{ "clone", in_thread_creation },
	{ "fiber", in_fiber },
	{ "bare-clone", in_bare_clone },
	{ "thread", in_new_thread },
	{},
};

static void run_named(char **arguments)
{
	run_scenario(scenarios, 2, arguments - 1);
}

int main(int argc, char **argv)
{
	return run_scenario(scenarios, argc, argv);
}
