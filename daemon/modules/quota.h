/* The memory that each ordinary user's own binaries take, in unwind tables and symbols. */
#pragma once

#include "lib/base/alloc.h"

/* All ordinary users together get what so many may take. */
#define QUOTA_SHARES 3

struct account {
	u32 user;
	bool is_short; /* it was refused something, and has given nothing back since */
	u64 bytes;
};

/* Starts with only its limit. The user 0 is charged nothing. */
struct quota {
	u64 bytes_per_user, bytes;
	VECTOR(struct account) accounts;
};

/* Frees what it holds. */
void quota_release(struct quota *quota);

/* Charges a user; false, with a warning, if there is no room for that. */
bool quota_charge(struct quota *quota, u32 user, u64 bytes, const char *path);

/* Undoes a charge. */
void quota_refund(struct quota *quota, u32 user, u64 bytes);

/* Whether the user's unused binaries should make room. */
bool quota_is_short(const struct quota *quota, u32 user);
