/* A native add-on that calls JavaScript back. It declares what it needs of Node-API's stable ABI.
 */
#include <stddef.h>

typedef void *napi_callback(void *env, void *info);

int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **self,
		     void **data);
int napi_call_function(void *env, void *self, void *function, size_t count, void *const *arguments,
		       void **result);
int napi_create_function(void *env, const char *name, size_t length, napi_callback *callback,
			 void *data, void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
void *napi_register_module_v1(void *env, void *exports);

static void *call_back(void *env, void *info)
{
	void *function, *self, *result;
	size_t count = 1;

	napi_get_cb_info(env, info, &count, &function, &self, NULL);
	napi_call_function(env, self, function, 0, NULL, &result);
	return NULL;
}

void *napi_register_module_v1(void *env, void *exports)
{
	void *function;

	napi_create_function(env, NULL, 0, call_back, NULL, &function);
	napi_set_named_property(env, exports, "callBack", function);
	return exports;
}
