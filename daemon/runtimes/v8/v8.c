#include "daemon/runtimes/v8/v8.h"

const struct runtime v8_runtime = {
	.name = "Node.js",
	.id = RUNTIME_V8,
	.kind = FUNCTION_JAVASCRIPT,
	.clue = "node_module_register",
	.recognise = v8_identify,
	.add_frames = v8_add_frames,
};
