#include "daemon/monitor/kernel_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "daemon/monitor/preflight.h"
#include "lib/base/io.h"
#include "lib/base/pool.h"

/* What follows this in a name tells versions of one type apart. */
#define FLAVOR_MARK "___"

DEFINE_CLEANUP(struct btf, btf__free)

struct extraction {
	const struct btf *kernel;
	struct btf *extract;
	struct pool copies; /* of struct type_copy */
	bool has_failed;
};

struct type_copy {
	u32 id, copy;
};

/* The name by which a relocation may seek a type, or NULL. */
static const char *root_name(const struct btf *btf, u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	bool is_root = btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type);

	return is_root && type->name_off ? btf__name_by_offset(btf, type->name_off) : NULL;
}

static struct btf_type *copy_at(const struct extraction *extraction, u32 id)
{
	return (struct btf_type *)btf__type_by_id(extraction->extract, id);
}

/* With all that it contains. To a relocation all pointers are alike, so they point to void. */
static u32 copy_type(struct extraction *extraction, u32 id)
{
	u32 known = id ? ((struct type_copy *)pool_get(&extraction->copies, &id))->copy : 0;

	if (!id || known)
		return known;

	const struct btf_type *type = btf__type_by_id(extraction->kernel, id);

	if (btf_is_func_proto(type))
		return 0;

	int copy = btf__add_type(extraction->extract, extraction->kernel, type);

	if (copy < 0) {
		extraction->has_failed = true;
		return 0;
	}
	((struct type_copy *)pool_get(&extraction->copies, &id))->copy = copy;

	/* Each new type may move the others. */
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		u32 member = copy_type(extraction, btf_members(type)[i].type);

		btf_members(copy_at(extraction, copy))[i].type = member;
	}
	if (btf_is_array(type)) {
		struct btf_array array = *btf_array(type);

		array.type = copy_type(extraction, array.type);
		array.index_type = copy_type(extraction, array.index_type);
		*btf_array(copy_at(extraction, copy)) = array;
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		u32 target = btf_is_ptr(type) ? 0 : copy_type(extraction, type->type);

		copy_at(extraction, copy)->type = target;
	}
	return copy;
}

int kernel_types_extract(const struct btf *own, int fd)
{
	CLEANUP(btf__freep) struct btf *kernel = btf__parse_raw(BTF_PATH);

	if (!kernel)
		return -errno;

	CLEANUP(btf__freep) struct btf *extract = btf__new_empty();
	CLEANUP(string_pool_release) struct string_pool names = {};
	struct extraction extraction = { kernel, allocated(extract),
					 POOL_KEYED(struct type_copy, copy), false };

	for (u32 id = 1; id < btf__type_cnt(own); id++) {
		const char *name = root_name(own, id);
		const char *flavor = name ? strstr(name + 1, FLAVOR_MARK) : NULL;

		if (name)
			string_pool_intern(&names, name,
					   flavor ? (size_t)(flavor - name) : strlen(name));
	}
	for (u32 id = 1, count = btf__type_cnt(kernel); id < count; id++) {
		const char *name = root_name(kernel, id);

		if (name && string_pool_find(&names, name) != POOL_NONE)
			copy_type(&extraction, id);
	}
	pool_release(&extraction.copies);

	u32 size;
	const void *bytes = extraction.has_failed ? NULL : btf__raw_data(extract, &size);

	return bytes ? write_all(fd, bytes, size) : -ENOMEM;
}
