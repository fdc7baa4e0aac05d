#include "daemon/modules/fair_share.h"

#include "daemon/ipc/channel.h"

/* The most threads that work for: */
#define MAX_PER_USER_AND_DEVICE 2
#define MAX_PER_ORDINARY_USER 3
#define MAX_PER_DEVICE (LOADER_THREADS / 2)
#define MAX_FOR_ORDINARY_USERS (LOADER_THREADS - 3)

u64 fair_share_group(u32 user, u32 device)
{
	return (u64)user << 32 | device;
}

static u32 user_of(u64 group)
{
	return group >> 32;
}

static u32 device_of(u64 group)
{
	return (u32)group;
}

bool fair_share_admits(u64 group, const u64 *running, int count)
{
	int of_both = 0, of_user = 0, of_device = 0, ordinary = 0;

	for (int i = 0; i < count; i++) {
		of_both += running[i] == group;
		of_user += user_of(running[i]) == user_of(group);
		of_device += device_of(running[i]) == device_of(group);
		ordinary += user_of(running[i]) != 0;
	}
	return of_both < MAX_PER_USER_AND_DEVICE && of_device < MAX_PER_DEVICE &&
	       (!user_of(group) ||
		(of_user < MAX_PER_ORDINARY_USER && ordinary < MAX_FOR_ORDINARY_USERS));
}
