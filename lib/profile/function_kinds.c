#include "lib/profile/function_kinds.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define EMPTY_LIST ((const char *const[]){ NULL })

const struct function_kind_info function_kinds[FUNCTION_KINDS] = {
	[FUNCTION_NATIVE] = { .name = "native", .suffix = "" },
	[FUNCTION_KERNEL] = { .name = "kernel", .suffix = "_[k]" },
	[FUNCTION_INLINED] = { .name = "inlined", .suffix = "_[i]" },
	[FUNCTION_JIT] = { .name = "jit", .suffix = "_[j]" },
	[FUNCTION_PYTHON] = { "python", "", LIST(".py"),
			      LIST("threading.py", "queue.py", "selectors.py", "socket.py",
				   "ssl.py", "subprocess.py"),
			      EMPTY_LIST },
	[FUNCTION_MARKER] = { .name = "marker", .suffix = "" },
	[FUNCTION_JAVA] = { "java", "", LIST(".java", ".kt", ".scala", ".groovy", ".clj"),
			    EMPTY_LIST, LIST("java.", "jdk.", "sun.") },

	[FUNCTION_JAVASCRIPT] = { "javascript", "", LIST(".js", ".mjs", ".cjs", ".ts"), EMPTY_LIST,
				  EMPTY_LIST },

	[FUNCTION_PHP] = { "php", "", LIST(".php", ".inc", ".phtml"), EMPTY_LIST, EMPTY_LIST },

	[FUNCTION_RUBY] = { "ruby", "", LIST(".rb", ".erb", ".rake", ".ru"),
			    LIST("monitor.rb", "socket.rb", "protocol.rb"),
			    LIST("Thread::", "Thread#", "Thread.", "Monitor#", "Kernel#sleep",
				 "Kernel.sleep", "Kernel#loop", "IO#", "IO.", "TCPServer#",
				 "UNIXServer#", "Process.wait") },
};
