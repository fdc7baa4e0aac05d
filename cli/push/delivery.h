/*
 * Offers profiles to the server, and tells a fault that would hit any of them from one that hits
 * a single service. Each function that fails returns -EINTR if push is told to stop, and otherwise
 * -EAGAIN with the cause logged: then nothing at all can be sent for now.
 */
#pragma once

#include "cli/push/pyroscope.h"
#include "lib/base/pool.h"

/* After this many refusals in a row, the server gets a rest. */
#define MAX_REFUSALS 8

struct delivery {
	struct pyroscope server;
	struct pool services;  /* those that were refused lately */
	u64 max_request_size;  /* uncompressed; lowered if the server wants less */
	u64 profiles, samples; /* that were accepted */
	u64 refused_samples;   /* that were given up */
};

enum service_state {
	SERVICE_CLEAR,
	SERVICE_SUSPECT,   /* it is sent alone, since it would fail a request of many */
	SERVICE_THROTTLED, /* it is not sent at all, until its backoff ends */
};

/* The same as pyroscope_open(). */
int delivery_open(struct delivery *delivery, const struct push_options *options);

/* Frees what it holds. */
void delivery_close(struct delivery *delivery);

/* How a service's next profile is to be sent. */
enum service_state delivery_state(const struct delivery *delivery, const char *service);

/* Sends a group in one request; 1 if it was accepted, 0 if each profile must be sent alone. */
int delivery_send_group(struct delivery *delivery, const struct upload_group *group);

/* Sends one profile, and returns the outcome. OUTCOME_OUT_OF_WINDOW is final. */
int delivery_send_alone(struct delivery *delivery, const struct upload *upload);

/* Logs the server's last refusal as the reason to pause, and returns -EAGAIN. */
int delivery_pause(const struct delivery *delivery);

/* Counts samples as lost for good, with a warning. */
void delivery_give_up(struct delivery *delivery, const char *service, u64 samples, u64 from_ns,
		      enum outcome outcome);
