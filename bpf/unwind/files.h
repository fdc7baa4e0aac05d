/* From a mapping to its file's id and unwind table. A new file is announced to the daemon. */
#pragma once

#include "bpf/runtimes/notice.h"
#include "bpf/shared/interpreter_names.h"
#include "bpf/shared/moved_text.h"
#include "bpf/tasks.h"
#include "bpf/unwind/unwinder.h"

#define MAX_PATH_STEPS 128
#define FILE_ANNOUNCED WALK_ENDS

struct path_walk {
	__u64 dentry, mount, root_dentry, root_mount;
};

/* Scratch for telling the daemon of a new file. */
struct announcement {
	struct path_walk path;
	struct file_state state; /* all zero but for what add_file() sets */
	struct file_event event;
};

DEFINE_SCRATCH(announcement_scratch, struct announcement)

/* Since 6.13 the top bit of the nanoseconds is a flag. */
#define NANOSECOND_MASK 0x3fffffff

/* One read of so many bytes gets the seconds and the nanoseconds, unless a layout is randomized. */
#define CTIME_SPAN 32

INLINE __u64 read_ctime(struct inode *inode)
{
	struct inode___6_1 *old = (void *)inode;
	struct inode___6_6 *middle = (void *)inode;
	__u64 seconds, nanoseconds, bytes[CTIME_SPAN / sizeof(__u64)];

	if (bpf_core_field_exists(old->i_ctime)) {
		seconds = bpf_core_field_offset(old->i_ctime.tv_sec);
		nanoseconds = bpf_core_field_offset(old->i_ctime.tv_nsec);
	} else if (bpf_core_field_exists(middle->__i_ctime)) {
		seconds = bpf_core_field_offset(middle->__i_ctime.tv_sec);
		nanoseconds = bpf_core_field_offset(middle->__i_ctime.tv_nsec);
	} else {
		seconds = bpf_core_field_offset(inode->i_ctime_sec);
		nanoseconds = bpf_core_field_offset(inode->i_ctime_nsec);
	}

	__u64 distance = nanoseconds - seconds;
	__u32 fraction;

	bpf_probe_read_kernel(bytes, sizeof(bytes), (void *)inode + seconds);
	OPAQUE(distance);
	if (distance <= sizeof(bytes) - sizeof(fraction))
		fraction = *(__u32 *)((void *)bytes + distance);
	else
		bpf_probe_read_kernel(&fraction, sizeof(fraction), (void *)inode + nanoseconds);
	return bytes[0] * 1000000000 + (fraction & NANOSECOND_MASK);
}

/* On overlayfs this is the inode in the layer, so containers of one image share their tables. */
INLINE struct inode *read_file_key(struct file *file, struct file_key *key)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	key->inode = BPF_CORE_READ(inode, i_ino);
	key->size = BPF_CORE_READ(inode, i_size);
	key->ctime_ns = read_ctime(inode);
	key->device = BPF_CORE_READ(inode, i_sb, s_dev);
	key->generation = BPF_CORE_READ(inode, i_generation);
	return inode;
}

INLINE __u64 mount_of(struct vfsmount *vfsmount)
{
	return (__u64)vfsmount - bpf_core_field_offset(struct mount, mnt);
}

/* Adds a part to the path, or crosses into the mount above. */
GLOBAL int path_step(struct announcement *announcement)
{
	if (!announcement)
		return 1;

	struct path_walk *walk = &announcement->path;
	struct file_event *event = &announcement->event;
	struct dentry *dentry = (struct dentry *)walk->dentry;
	struct mount *mount = (struct mount *)walk->mount;
	__u64 size = event->path_size;

	if (walk->dentry == walk->root_dentry && walk->mount == walk->root_mount)
		event->rooted_size = size;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		return walk->mount == (__u64)mount;
	}
	if (size >= FILE_PATH_SIZE)
		return 1;

	long length = bpf_probe_read_kernel_str(event->path + size, FILE_NAME_SIZE,
						BPF_CORE_READ(dentry, d_name.name));

	if (length <= 0)
		return 1;
	event->path_size = size + length;
	walk->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
	return walk->dentry == (__u64)dentry;
}

static long path_step_loop(__u32 index __attribute__((unused)), struct announcement **announcement)
{
	return stop_loop_if(path_step(*announcement));
}

INLINE void begin_path(struct path_walk *walk, struct file *file)
{
	struct backing_file *backing = (void *)file;

	walk->dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
	walk->mount = mount_of(BPF_CORE_READ(file, f_path.mnt));
	if (!bpf_core_field_exists(backing->user_path))
		return;

	/* Since 6.7 a file on overlayfs has the path within its layer, on an internal mount. */
	struct mount *mount = (struct mount *)walk->mount;
	struct dentry *dentry = BPF_CORE_READ(backing, user_path.dentry);

	if ((long)BPF_CORE_READ(mount, mnt_ns) == -EINVAL &&
	    BPF_CORE_READ(file, f_inode, i_sb) != BPF_CORE_READ(dentry, d_sb) &&
	    BPF_CORE_READ(dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC) {
		walk->dentry = (__u64)dentry;
		walk->mount = mount_of(BPF_CORE_READ(backing, user_path.mnt));
	}
}

GLOBAL int may_hold_runtime(__u64 file)
{
	__u64 name[NAME_HINT_SIZE / sizeof(__u64)] = {};

	bpf_probe_read_kernel_str(name, sizeof(name),
				  BPF_CORE_READ((struct file *)file, f_path.dentry, d_name.name));
	return is_named_like_interpreter(name);
}

/* Enters a file that has been announced in the map. */
GLOBAL int add_file(__u32 lane)
{
	struct announcement *announcement = announcement_scratch(lane);

	if (!announcement)
		return 0;

	const struct file_event *event = &announcement->event;
	struct file_key key = event->key;

	announcement->state.id = event->id;
	announcement->state.is_awaited = event->is_awaited;
	if (bpf_map_update_elem(&files, &key, &announcement->state, BPF_NOEXIST) == -E2BIG)
		files_full = true;
	return 0;
}

/* Gives an id to the file that the search found, and tells the daemon; false if it cannot. */
INLINE bool announce_file(struct unwinder *unwinder, const struct file_key *key)
{
	struct announcement *announcement = announcement_scratch(unwinder->lane);

	if (!announcement || files_full)
		return false;

	struct task_struct *task = task_of(unwinder);
	struct file_event *event = &announcement->event;
	struct pid *parent = BPF_CORE_READ(task, group_leader, real_parent, thread_pid);
	__u32 serial = __sync_fetch_and_add(&files_seen, 1);

	event->type = EVENT_FILE;
	event->id = FILE_ID_FIRST + serial % ((1U << FRAME_FILE_BITS) - FILE_ID_FIRST);
	event->key = *key;
	event->start = unwinder->search.first;
	event->end = unwinder->search.last + 1;
	event->pid = unwinder->event.sample.task.pid;
	event->tid = unwinder->event.sample.task.tid;
	event->parent_pid = visible_id(parent, BPF_CORE_READ(parent, level));
	event->uid = BPF_CORE_READ(task, real_cred, uid.val);
	event->path_size = event->rooted_size = 0;

	begin_path(&announcement->path, (struct file *)unwinder->search.file);
	announcement->path.root_dentry = (__u64)BPF_CORE_READ(task, fs, root.dentry);
	announcement->path.root_mount = mount_of(BPF_CORE_READ(task, fs, root.mnt));

	struct announcement *context = announcement;

	bpf_loop(MAX_PATH_STEPS, path_step_loop, &context, 0);
	event->is_awaited = may_hold_runtime(unwinder->search.file);

	__u64 size = offsetof(struct file_event, path) + (__u64)event->path_size;

	/* The event goes first, so that no CPU can send the id before the daemon knows it. */
	OPAQUE(size);
	return size <= sizeof(*event) && send_event(event, size, true);
}

/* The runtimes find their variables from where the file's offset 0 would be. */
INLINE void notice_mapping(struct unwinder *unwinder, const struct mapping *mapping,
			   const struct file_state *file)
{
	struct mapping in_file = *mapping;

	if (frame_file(in_file.first_frame) && IS_MOVED_TEXT(frame_offset(in_file.first_frame)))
		in_file.start += MOVED_TEXT - file->table.text_offset;
	notice_code(&unwinder->runtime, &in_file, file);
}

/* Most kernels refuse to open a program for writing while it runs. */
INLINE bool is_write_denied(const struct vma_search *search, __u64 inode)
{
	struct mm_struct *mm = (struct mm_struct *)search->mm;

	return search->file == (__u64)BPF_CORE_READ(mm, exe_file) &&
	       BPF_CORE_READ((struct inode *)inode, i_writecount.counter) < 0;
}

/*
 * Completes `found`, whose mapping has the code at its offset of the file that the search is on, or
 * is generated code if `is_generated`; 0, an enum walk_end, or FILE_ANNOUNCED.
 */
GLOBAL int describe_code(struct unwinder *unwinder, bool is_generated, bool may_announce)
{
	if (!unwinder)
		return WALK_BAD_ADDRESS;

	struct vma_search *search = &unwinder->search;
	struct code *code = &unwinder->found;
	struct file_key key = {}; /* on the stack, where Linux 6.1 wants a map's key */

	code->inode = code->ctime_ns = 0;
	if (is_generated) {
		code->mapping.first_frame = FRAME_ANONYMOUS | code->mapping.start;
		code->file = (struct file_state){ .ready = true };
		notice_code(&unwinder->runtime, &code->mapping, &code->file);
		return 0;
	}
	if (search->file) {
		code->inode = (__u64)read_file_key((struct file *)search->file, &key);
		code->ctime_ns = is_write_denied(search, code->inode) ? 0 : key.ctime_ns;
	}

	struct file_state *file = bpf_map_lookup_elem(&files, &key);

	if (!file && search->file && may_announce && announce_file(unwinder, &key))
		return FILE_ANNOUNCED;
	if (!file)
		return files_full ? WALK_TOO_MANY_FILES : WALK_NO_ROOM_FOR_COPY;
	code->file = *file;
	code->mapping.first_frame |= (__u64)code->file.id << FRAME_OFFSET_BITS;
	notice_mapping(unwinder, &code->mapping, &code->file);
	return 0;
}
