#include "daemon/modules/quota.h"

#include "lib/base/log.h"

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

bool quota_charge(struct quota *quota, u32 user, u64 bytes, const char *path)
{
	if (!user)
		return true;
	if (!find_account(quota, user))
		VECTOR_PUSH(&quota->accounts, (struct account){ .user = user });

	struct account *account = find_account(quota, user);
	bool fits_own = account->bytes + bytes <= quota->bytes_per_user;

	if (fits_own && (quota->bytes + bytes) / QUOTA_SHARES <= quota->bytes_per_user) {
		account->bytes += bytes;
		quota->bytes += bytes;
		return true;
	}
	if (!account->is_short)
		log_warning(
			"%s of the user %u gets no names: %s binaries have all the memory that they may; raise user-memory",
			path, user, fits_own ? "ordinary users'" : "that user's");
	account->is_short = true;
	return false;
}

void quota_refund(struct quota *quota, u32 user, u64 bytes)
{
	struct account *account = find_account(quota, user);

	if (!account)
		return;
	account->bytes -= bytes;
	quota->bytes -= bytes;
	account->is_short &= !bytes;
	if (!account->bytes)
		*account = quota->accounts.items[--quota->accounts.count];
}

bool quota_is_short(const struct quota *quota, u32 user)
{
	const struct account *account = find_account(quota, user);

	return account && account->is_short;
}
