#include "daemon/runtimes/runtime.h"

const struct runtime ruby_runtime = {
	.name = "Ruby",
	.id = RUNTIME_RUBY,
	.kind = FUNCTION_RUBY,
};
