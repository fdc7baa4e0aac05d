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

/* A large file has an allowance for being read. One user's are at most so many times the quota. */
#define QUOTA_ALLOWANCES 3

enum shortage {
	SHORTAGE_NONE,
	SHORTAGE_OF_USER,
	SHORTAGE_OF_ORDINARY_USERS,
	SHORTAGE_OF_ALL,
};

struct usage {
	u64 kept, reading;
	u64 borrowed; /* for reading, from allowances */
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

/* Charges a user for what is kept; false, and sets *shortage, if there is no room for that. */
bool quota_charge(struct quota *quota, u32 user, u64 bytes, enum shortage *shortage);

/* Undoes a charge. */
void quota_refund(struct quota *quota, u32 user, u64 bytes);

/* The same two for what reading a binary is about to allocate. */
bool quota_reserve(struct quota *quota, u32 user, u64 bytes, enum shortage *shortage);
void quota_unreserve(struct quota *quota, u32 user, u64 bytes);

/* The same two for what comes from a file's allowance. A refusal is no shortage yet. */
bool quota_borrow(struct quota *quota, u32 user, u64 bytes);
void quota_repay(struct quota *quota, u32 user, u64 bytes);

/* The most that a user could get, with a file's allowance, if no other binary took any. */
u64 quota_limit(const struct quota *quota, u32 user, u64 allowance);

/* The cause and the way out, for the log. */
const char *shortage_describe(enum shortage shortage);

/* Whether the user's unused binaries should make room. */
bool quota_is_short(struct quota *quota, u32 user);
