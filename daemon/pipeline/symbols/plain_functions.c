#include "daemon/pipeline/symbols/plain_functions.h"

u32 add_plain_module(struct profile *profile, const char *name, u32 flags)
{
	u32 text = profile_add_string(profile, name);

	return profile_add_module(
		profile, &(struct profile_module){ .path = text, .name = text, .flags = flags });
}

u32 add_function(struct profile *profile, u32 module, const char *name, enum function_kind kind,
		 bool named)
{
	struct profile_function function = {
		.name = profile_add_string(profile, name),
		.module = module,
		.kind = kind,
		.flags = named ? 0 : FUNCTION_UNNAMED,
	};

	return profile_add_function(profile, &function);
}

u32 add_nameless(struct profile *profile, const char *name, u32 flags)
{
	u32 module = add_plain_module(profile, name, MODULE_STRIPPED | MODULE_NO_UNWIND | flags);

	return add_function(profile, module, name, FUNCTION_NATIVE, false);
}
