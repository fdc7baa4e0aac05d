#include "daemon/sessions/thread_scan.h"

#include <bpf/bpf.h>
#include <errno.h>

#define READ_SIZE (32 * KIB)

int thread_scan_run(struct thread_scan *scan, const struct thread_scan_handles *bpf, u32 session)
{
	AUTO_CLOSE int iterator = bpf_iter_create(bpf->iterator);

	*scan = (struct thread_scan){};
	if (iterator < 0)
		return take_fd(&iterator);
	*bpf->session = session;
	for (;;) {
		ssize_t got = read(iterator, buffer_reserve(&scan->bytes, READ_SIZE), READ_SIZE);

		if (got == 0)
			break;
		/* The kernel pauses with EAGAIN after a million tasks that gave no output. */
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		scan->bytes.size += MAX(got, 0);
	}
	scan->threads = (const struct thread_event *)scan->bytes.data;
	scan->count = scan->bytes.size / sizeof(struct thread_event);
	return 0;
}

void thread_scan_release(struct thread_scan *scan)
{
	buffer_release(&scan->bytes);
}
