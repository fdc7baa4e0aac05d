/* Sends events to the daemon through the ring buffer. */
#pragma once

#include "bpf/state.h"

/* A wake-up is an interrupt. Once the daemon is behind, one for this many bytes is enough. */
#define WAKE_UP_STEP 32768

INLINE bool is_time_to_wake(__u64 size)
{
	/* Rounded, as the ring does. A plain sum would make 6.12 forget the bounds of `size`. */
	__u64 added = (size + BPF_RINGBUF_HDR_SZ + 7) & ~7ULL;
	__u64 unread = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + added;

	return unread > ring_size / 4 && unread % WAKE_UP_STEP < added;
}

/* Sends an event. The daemon reads on a timer, and is woken only if `urgent` or falling behind. */
INLINE bool send_event(void *event, __u64 size, bool urgent)
{
	bool wake = urgent || is_time_to_wake(size);

	return bpf_ringbuf_output(&ring, event, size,
				  wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

INLINE bool send_sample(struct sample_event *sample)
{
	if (sample->wall.weight_ns)
		return send_event(sample, sizeof(*sample), false);
	return send_event(sample, offsetof(struct sample_event, wall), false);
}

INLINE void count_weight(struct session_state *session, __u32 state, __u64 weight, bool sent)
{
	if (weight)
		__sync_fetch_and_add(&session->taken_ns[state], weight);
	__sync_fetch_and_add(&session->taken, 1);
	if (sent)
		return;
	__sync_fetch_and_add(&session->ring_full_ns[state], weight);
	__sync_fetch_and_add(&session->ring_full, 1);
}

/* Counts a sample as taken and, unless it was sent, as lost. */
INLINE void count_sample(const struct sample_event *sample, bool sent)
{
	count_weight(&sessions[sample->session % MAX_SESSIONS],
		     sample->wall.state % (SAMPLE_UNKNOWN + 1), sample->wall.weight_ns, sent);
}
