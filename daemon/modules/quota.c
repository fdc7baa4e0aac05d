#include "daemon/modules/quota.h"

void quota_release(struct quota *quota)
{
	free(quota->accounts.items);
}

static struct account *find_account(const struct quota *quota, u32 user)
{
	for (size_t i = 0; i < quota->accounts.count; i++)
		if (quota->accounts.items[i].user == user)
			return &quota->accounts.items[i];
	return NULL;
}

static u64 share_of_ordinary_users(const struct quota *quota)
{
	return quota->bytes_for_all / 4 * 3;
}

u64 quota_limit(const struct quota *quota, u32 user, u64 allowance)
{
	u64 more = MIN(allowance / QUOTA_ALLOWANCES, quota->bytes_per_user) * QUOTA_ALLOWANCES;

	return user ? MIN(quota->bytes_per_user + more, share_of_ordinary_users(quota))
		    : quota->bytes_for_all;
}

static u64 sum(struct usage usage)
{
	return usage.kept + usage.reading + usage.borrowed;
}

/* What reading has been granted is not held against a binary that has been read, nor is scratch. */
static u64 counted(struct usage usage, struct usage more, u64 scratch)
{
	u64 reading = more.reading ? usage.reading + more.reading : 0;

	return usage.kept + more.kept + reading - MIN(reading, scratch);
}

/* Why there is no room for more. */
static enum shortage obstacle(const struct quota *quota, const struct account *account,
			      struct usage more)
{
	if (more.borrowed &&
	    (account->usage.borrowed + more.borrowed) / QUOTA_ALLOWANCES > quota->bytes_per_user)
		return SHORTAGE_OF_USER;
	if (account->user && counted(account->usage, more, QUOTA_SCRATCH) > quota->bytes_per_user)
		return SHORTAGE_OF_USER;
	if (account->user &&
	    counted(quota->ordinary, more, QUOTA_SHARES * QUOTA_SCRATCH) / QUOTA_SHARES >
		    quota->bytes_per_user)
		return SHORTAGE_OF_ORDINARY_USERS;
	if (sum(quota->all) + sum(more) > quota->bytes_for_all ||
	    (account->user && sum(quota->ordinary) + sum(more) > share_of_ordinary_users(quota)))
		return SHORTAGE_OF_ALL;
	return SHORTAGE_NONE;
}

/* Modulo 2^64, so that it also subtracts. */
static void add(struct quota *quota, struct account *account, struct usage more)
{
	struct usage *sums[] = { &account->usage, &quota->all, &quota->ordinary };

	for (size_t i = 0; i < ARRAY_SIZE(sums) - !account->user; i++) {
		sums[i]->kept += more.kept;
		sums[i]->reading += more.reading;
		sums[i]->borrowed += more.borrowed;
	}
}

static bool take(struct quota *quota, u32 user, struct usage more, enum shortage *shortage)
{
	pthread_mutex_lock(&quota->lock);
	if (!find_account(quota, user))
		VECTOR_PUSH(&quota->accounts, (struct account){ .user = user });

	struct account *account = find_account(quota, user);

	*shortage = obstacle(quota, account, more);
	if (*shortage)
		account->is_short |= !more.borrowed;
	else
		add(quota, account, more);
	pthread_mutex_unlock(&quota->lock);
	return !*shortage;
}

static void give_back(struct quota *quota, u32 user, struct usage less)
{
	pthread_mutex_lock(&quota->lock);

	struct account *account = find_account(quota, user);

	if (account && sum(less)) {
		add(quota, account, (struct usage){ -less.kept, -less.reading, -less.borrowed });
		account->is_short &= !less.kept;
		if (!sum(account->usage) && !account->is_short)
			*account = quota->accounts.items[--quota->accounts.count];
	}
	pthread_mutex_unlock(&quota->lock);
}

bool quota_charge(struct quota *quota, u32 user, u64 bytes, enum shortage *shortage)
{
	return take(quota, user, (struct usage){ .kept = bytes }, shortage);
}

void quota_refund(struct quota *quota, u32 user, u64 bytes)
{
	give_back(quota, user, (struct usage){ .kept = bytes });
}

bool quota_reserve(struct quota *quota, u32 user, u64 bytes, enum shortage *shortage)
{
	return take(quota, user, (struct usage){ .reading = bytes }, shortage);
}

void quota_unreserve(struct quota *quota, u32 user, u64 bytes)
{
	give_back(quota, user, (struct usage){ .reading = bytes });
}

bool quota_borrow(struct quota *quota, u32 user, u64 bytes)
{
	enum shortage unused;

	return take(quota, user, (struct usage){ .borrowed = bytes }, &unused);
}

void quota_repay(struct quota *quota, u32 user, u64 bytes)
{
	give_back(quota, user, (struct usage){ .borrowed = bytes });
}

const char *shortage_describe(enum shortage shortage)
{
	if (shortage == SHORTAGE_OF_USER)
		return "that user's binaries would take more memory than they may; raise user-memory";
	if (shortage == SHORTAGE_OF_ORDINARY_USERS)
		return "ordinary users' binaries would take more memory than they may; raise user-memory";
	return "binaries would take more than their share of thprofd's memory; raise MemoryMax=, or the setting memory";
}

bool quota_is_short(struct quota *quota, u32 user)
{
	pthread_mutex_lock(&quota->lock);

	const struct account *account = find_account(quota, user);
	bool is_short = account && account->is_short;

	pthread_mutex_unlock(&quota->lock);
	return is_short;
}
