#include "daemon/sessions/census.h"

#include <bpf/bpf.h>
#include <errno.h>

#define READ_SIZE (32 * KIB)

int census_take(struct census *census, const struct kernel *kernel, u32 session)
{
	AUTO_CLOSE int iterator = bpf_iter_create(kernel->census);

	*census = (struct census){};
	if (iterator < 0)
		return take_fd(&iterator);
	*kernel->census_session = session;
	for (;;) {
		ssize_t got = read(iterator, buffer_reserve(&census->bytes, READ_SIZE), READ_SIZE);

		if (got == 0)
			break;
		/* The kernel pauses with EAGAIN after a million tasks that gave no output. */
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		census->bytes.size += MAX(got, 0);
	}
	census->threads = (const struct thread_event *)census->bytes.data;
	census->count = census->bytes.size / sizeof(struct thread_event);
	return 0;
}

void census_release(struct census *census)
{
	buffer_release(&census->bytes);
}
