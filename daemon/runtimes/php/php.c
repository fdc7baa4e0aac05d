#include "daemon/runtimes/php/php.h"

const struct runtime php_runtime = {
	.name = "PHP",
	.id = RUNTIME_PHP,
	.kind = FUNCTION_PHP,
	.clue = PHP_CALLER_NAME,
	.recognise = php_identify,
	.add_frames = php_add_frames,
	.find_anchors = php_find_anchors,
};

const struct runtime php_opcache_runtime = {
	.clue = "zend_jit_status",
	.recognise = php_identify_opcache,
};
