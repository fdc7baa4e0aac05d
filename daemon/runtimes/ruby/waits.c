/* A thread of Ruby sleeps in one way whatever it waits for, so only its method tells the reason. */
#include "daemon/runtimes/ruby/ruby.h"
#include "lib/base/text.h"

static const char *const sleeping_methods[] = { "Kernel[#.]sleep", NULL };

static const char *const waiting_methods[] = {
	"Thread::Queue#*",     "Thread::SizedQueue#*",	"Thread::ConditionVariable#wait",
	"Thread::Mutex#sleep", "Monitor#wait_for_cond", "Thread#join",
	"Thread#value",	       "Thread.stop",		NULL,
};

/* Up to 3.2, one of the sleeping threads polls for signals meanwhile. */
enum wait_reason ruby_poll_use(const char *method)
{
	if (text_matches_any(method, sleeping_methods))
		return WAIT_SLEEP;
	return text_matches_any(method, waiting_methods) ? WAIT_CONDITION : WAIT_OTHER;
}

enum wait_reason ruby_futex_use(const struct profile *profile, u32 stack, enum wait_reason use)
{
	for (;; stack = profile_stack(profile, stack)->parent) {
		const struct profile_function *function =
			profile_function(profile, stack_function(profile, stack));

		if (function->kind == FUNCTION_RUBY)
			return ruby_poll_use(profile_string(profile, function->name)) ?: use;
	}
}
