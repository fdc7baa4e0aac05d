/* For LD_PRELOAD: stands in for a kernel that refuses the BPF program named by -DREFUSED. */
/* With -DUNTIL_REOPENED it does so only until the object is loaded anew. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

#ifndef REFUSED
#define REFUSED ""
#endif

long syscall(long number, ...);

long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);
#ifdef UNTIL_REOPENED
	static int rings;

	if (number == SYS_bpf && (int)words[0] == BPF_MAP_CREATE)
		rings += strcmp(((const union bpf_attr *)words[1])->map_name, "ring") == 0;
	if (rings > 1)
		return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
#endif
	if (number == SYS_bpf && (int)words[0] == BPF_PROG_LOAD &&
	    strcmp(((const union bpf_attr *)words[1])->prog_name, REFUSED) == 0) {
		errno = EINVAL;
		return -1;
	}
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
