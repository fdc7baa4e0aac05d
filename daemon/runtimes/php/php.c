#include "daemon/runtimes/runtime.h"

const struct runtime php_runtime = {
	.name = "PHP",
	.id = RUNTIME_PHP,
	.kind = FUNCTION_PHP,
};
