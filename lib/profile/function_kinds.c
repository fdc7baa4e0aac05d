#include "lib/profile/function_kinds.h"

static const char *const python_waiting_files[] = {
	"threading.py", "queue.py", "selectors.py", "socket.py", "ssl.py", "subprocess.py", NULL,
};

const struct function_kind_info function_kinds[FUNCTION_KINDS] = {
	[FUNCTION_NATIVE] = { .name = "native", .suffix = "" },
	[FUNCTION_KERNEL] = { .name = "kernel", .suffix = "_[k]" },
	[FUNCTION_INLINED] = { .name = "inlined", .suffix = "_[i]" },
	[FUNCTION_JIT] = { .name = "jit", .suffix = "_[j]" },
	[FUNCTION_PYTHON] = { "python", "", ".py", python_waiting_files },
	[FUNCTION_MARKER] = { .name = "marker", .suffix = "" },
};
