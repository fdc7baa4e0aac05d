/*
 * The file that a recording goes to. It is written under another name until the recording is under
 * way, so a failure before that leaves all as it was. Every function logs its own failure.
 */
#pragma once

#include "lib/profile/profile.h"

struct data_file {
	int fd;
	const char *name; /* as the user gave it */
	char *path,
		*temporary; /* NULL for a pipe or a device; the second also once it is in place */
	bool kept_old;
};

#define DATA_FILE_INIT ((struct data_file){ .fd = -1 })

/* Creates it and writes the header; 0 or a negative errno. */
int data_file_open(struct data_file *file, const char *name, enum value_type type);

/* The same, at once under its name; fails with -EEXIST, and logs nothing, if that is taken. */
int data_file_open_new(struct data_file *file, const char *name, enum value_type type);

/* Appends bytes; the same results. */
int data_file_write(struct data_file *file, const void *data, size_t size);

/* Gives the file its name, if it has not got it yet, and keeps the one before; the same results. */
int data_file_publish(struct data_file *file);

/* Removes a file that holds nothing of value, and puts the one before back. */
void data_file_withdraw(struct data_file *file);

/* Closes it, which is when a network file system reports a full disk; the same results. */
int data_file_finish(struct data_file *file);

/* Frees what it holds, and removes a file that was never published. */
void data_file_release(struct data_file *file);
