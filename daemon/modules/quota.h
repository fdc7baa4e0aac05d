/*
 * The memory that binaries take, by the user who pays for them: their unwind tables and symbols,
 * and all that is allocated while they are read. Any thread may call these.
 */
#pragma once

#include <pthread.h>

#include "lib/base/alloc.h"

/* All ordinary users together get what so many may take. */
#define QUOTA_SHARES 3

/* So much more may be in use for reading, so that a small binary can take the last of a quota. */
#define QUOTA_SCRATCH (16 * MIB)

struct usage {
	u64 kept, reading;
};

struct account {
	u32 user;
	bool is_short; /* it was refused something, and has given nothing back since */
	struct usage usage;
};

/* Starts with only its limits. The user 0 has only that of all, and a quarter of it to itself. */
struct quota {
	u64 bytes_per_user, bytes_for_all;
	pthread_mutex_t lock;
	struct usage ordinary, all;
	VECTOR(struct account) accounts;
};

/* Frees what it holds. */
void quota_release(struct quota *quota);

/* Charges a user for what is kept; false, with a warning, if there is no room for that. */
bool quota_charge(struct quota *quota, u32 user, u64 bytes, const char *path);

/* Undoes a charge. */
void quota_refund(struct quota *quota, u32 user, u64 bytes);

/* The same two for what reading a binary is about to allocate. */
bool quota_reserve(struct quota *quota, u32 user, u64 bytes, const char *path);
void quota_unreserve(struct quota *quota, u32 user, u64 bytes);

/* The most that a user could get if no other binary took any. */
u64 quota_limit(const struct quota *quota, u32 user);

/* Whether the user's unused binaries should make room. */
bool quota_is_short(struct quota *quota, u32 user);
