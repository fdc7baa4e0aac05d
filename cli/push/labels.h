/* What a series is called in Pyroscope: its service, its pool, and the labels of the machine. */
#pragma once

#include "lib/base/log.h"
#include "lib/profile/profile.h"

#define LABEL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* Each is NAME=VALUE. */
typedef VECTOR(char *) label_list;

/* Adds a label, or replaces the one of its name; 0, or -EINVAL and why for the user. */
int labels_add(label_list *labels, const char *label, struct error *error);

/* Frees them. */
void labels_release(label_list *labels);

/* host=HOST, to be freed; NULL if the list has a host of its own. */
char *labels_host(const label_list *labels, const char *host);

/* The parameter "name" of /ingest, to be freed: SERVICE{host=HOST,NAME=VALUE}. */
char *labels_join(const label_list *labels, const char *service, const char *host);

/* Whether a stack shows that its thread is one of the kernel's own. Not each of theirs does. */
bool labels_is_kernel_thread(const struct profile *profile, u32 stack);

/* The service of any other thread, to be freed. */
char *labels_service(const struct profile *profile, const struct profile_thread *thread);

/* The pool of a thread of this name, to be freed. */
char *labels_pool(const char *thread_name);
