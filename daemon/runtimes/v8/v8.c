#include "daemon/runtimes/runtime.h"

const struct runtime v8_runtime = {
	.name = "Node.js",
	.id = RUNTIME_V8,
	.kind = FUNCTION_JAVASCRIPT,
};
