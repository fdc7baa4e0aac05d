#include "cli/push/pause.h"

#include <errno.h>
#include <signal.h>
#include <sys/random.h>

#define FIRST_BACKOFF_NS (500 * NS_PER_MS)
#define MAX_DOUBLINGS 7

static sigset_t stopping_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	/* One that is ignored, as under nohup, would come through once it is blocked. */
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, numbers[i]);
	return signals;
}

void pause_hold_signals(void)
{
	sigset_t signals = stopping_signals();

	sigprocmask(SIG_BLOCK, &signals, NULL);
}

int pause_for(u64 ns)
{
	struct timespec time = { (time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC) };
	sigset_t signals = stopping_signals();

	return TEMP_FAILURE_RETRY(sigtimedwait(&signals, NULL, &time)) > 0 ? -EINTR : 0;
}

bool pause_has_signal(void)
{
	sigset_t signals = stopping_signals(), pending;

	sigpending(&pending);
	sigandset(&pending, &pending, &signals);
	return !sigisemptyset(&pending);
}

/* A random part keeps a fleet from coming back all at once. */
u64 pause_after_failures(unsigned int failures, u64 wanted_ns)
{
	u64 half_ns = (FIRST_BACKOFF_NS << MIN(failures - 1, MAX_DOUBLINGS)) / 2, random;

	if (getrandom(&random, sizeof(random), GRND_INSECURE) != sizeof(random))
		random = 0;
	return MAX(half_ns, wanted_ns) + random % half_ns;
}
