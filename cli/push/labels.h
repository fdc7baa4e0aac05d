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

/* The parameter "name" of a request, to be freed: SERVICE{host=HOST,NAME=VALUE}. */
char *labels_join(const label_list *labels, const char *service, const char *host);

/* The service of a sample's thread, to be freed. */
char *labels_service(const struct profile *profile, const struct profile_sample *sample);

/* The pool of a thread of this name, to be freed. */
char *labels_pool(const char *thread_name);
