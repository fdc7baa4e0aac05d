/* The way to BPF's answers about one JVM, for a thread that may block. */
#pragma once

#include <pthread.h>

#include "daemon/runtimes/hotspot/reader.h"

/* What all connections share. */
struct jvm_access {
	struct hotspot_request *requests; /* one for each lane */
	int channel;
	pthread_mutex_t channel_lock;
};

struct jvm_connection {
	struct jvm_reader reader;
	struct jvm_event process;
	int link, iterator;
	bool is_gone;
};

/* Opens one in a lane. If that fails, the process counts as gone. */
void jvm_connect(struct jvm_connection *connection, struct jvm_access *access, int lane,
		 const struct jvm_event *process);

/* Closes it, even if it did not open. */
void jvm_disconnect(struct jvm_connection *connection);
