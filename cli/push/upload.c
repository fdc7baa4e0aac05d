#include "cli/push/upload.h"

#include "lib/base/alloc.h"

void upload_release(struct upload *upload)
{
	free(upload->service);
	free(upload->host);
	buffer_release(&upload->pprof);
	*upload = (struct upload){};
}

bool upload_group_take(struct upload_group *group, struct upload *upload, u64 max_size)
{
	if (group->count && group->plain_size + upload->plain_size > max_size)
		return false;
	group->plain_size += upload->plain_size;
	VECTOR_PUSH(group, *upload);
	*upload = (struct upload){};
	return true;
}

void upload_group_release(struct upload_group *group)
{
	for (size_t i = 0; i < group->count; i++)
		upload_release(&group->items[i]);
	free(group->items);
}
