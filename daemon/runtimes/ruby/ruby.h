/* Ruby: knows an interpreter by its file, and names and places the frames that BPF has read. */
#pragma once

#include "bpf/shared/ruby.h"
#include "daemon/runtimes/runtime.h"

/* Each call of this function runs a frame that is marked to finish it, and that frame's callees. */
#define RUBY_EVALUATOR "rb_vm_exec"

/* The row for the program that only calls libruby, and is hidden with it. */
extern const struct runtime ruby_launcher_runtime;

/* These are members of the row; see struct runtime. */
void ruby_identify(const struct elf_file *file, struct binary *binary);
bool ruby_add_frames(const struct naming *naming, u64 word, id_list *frames);
void ruby_find_anchors(const struct profile *profile, const struct raw_stack *stack,
		       const u32 *frames, u64 *words);
enum wait_reason ruby_futex_use(const struct profile *profile, u32 stack, enum wait_reason use);
enum wait_reason ruby_poll_use(const char *method);
