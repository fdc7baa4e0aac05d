/*
 * For each type that the programs read, libbpf searches all of the kernel's types, of which there
 * are over 100,000. So it gets a BTF file with only those that have the names of the programs' own.
 */
#pragma once

struct btf;

/* Writes that file; 0 or a negative errno. */
int kernel_types_extract(const struct btf *own, int fd);
