#include "daemon/runtimes/hotspot/jvms.h"

#include <errno.h>
#include <string.h>

#include "daemon/base/thread_pool.h"
#include "daemon/runtimes/hotspot/connection.h"
#include "daemon/runtimes/hotspot/setup.h"
#include "lib/base/io.h"
#include "lib/base/log.h"

#define BUCKETS 256
#define STOP_TIMEOUT_SECONDS 2

/* Samples wait no longer than this for a JVM, and then go without names. */
#define TIMEOUT_NS (5 * NS_PER_SEC)

/* A job reads no further code after this, so that the user's other JVMs get their turn. */
#define TURN_NS (20 * NS_PER_MS)
#define MAX_WANTED 65536

/* The names of an idle JVM's code are dropped after this, and it is asked whether it still lives.
 */
#define KEEP_NS (60 * NS_PER_SEC)
#define GRACE_NS (5 * NS_PER_SEC)
#define CHECK_NS NS_PER_SEC

/* Past any of these, new code has no names, and its JVM starts afresh once in KEEP_NS. */
#define MAX_BYTES_OF_JVM (32 * MIB)
#define MAX_BYTES_OF_USER (96 * MIB)
#define MAX_BYTES (256 * MIB)

/* Listing the threads' names takes at most 1 ns in this many. */
#define TIME_PER_NAMING 2000
#define LEAST_NAMING_PAUSE_NS (200 * NS_PER_MS)

struct wanted_code {
	u64 key;
	u32 form;
	struct hotspot_code code;
	struct java_code *result;
};

struct known_code {
	u64 key;
	struct java_code *code;
	bool is_settled;
};

/* The job's own, while it is under way. */
struct turn {
	bool sets_up, names_threads, is_gone, lacks_room;
	VECTOR(struct wanted_code) codes;
	size_t done, room;
	u64 naming_ns;
	const char *missing;
};

struct jvm {
	struct job job;
	struct jvms *jvms;
	LIST_ENTRY(jvm) link;
	struct jvm_event process;
	struct turn next, turn;
	struct pool codes;
	struct string_pool strings; /* only the job adds to it */
	size_t code_bytes, bytes;
	u64 asked_ns; /* when the job under way was queued, or 0 */
	u64 used_ns, emptied_ns, next_naming_ns;
	bool wants_names, is_gone;
	bool has_gaps; /* it has gone without names that a new attempt may get */
};

struct jvms {
	const struct blobs *blobs;
	struct jvm_access access;
	struct thread_pool *thread_pool;
	sd_event_source *timer;
	void (*read)(void *context);
	void *context;
	bool has_warned;
	LIST_HEAD(, jvm) buckets[BUCKETS];
};

/* The body may drop the JVM. */
#define FOR_EACH_JVM(each, all)                                                                    \
	for (int bucket_ = 0; bucket_ < BUCKETS; bucket_++)                                        \
		for (struct jvm *each = LIST_FIRST(&(all)->buckets[bucket_]), *next_;              \
		     (each) && (next_ = LIST_NEXT(each, link), true); (each) = next_)

static struct jvm *find_jvm(const struct jvms *jvms, u32 pid, u64 start_ns)
{
	struct jvm *jvm;

	LIST_FOREACH (jvm, &jvms->buckets[pid % BUCKETS], link)
		if (jvm->process.pid == pid && jvm->process.start_ns == start_ns)
			return jvm;
	return NULL;
}

static size_t string_bytes(const struct jvm *jvm)
{
	return jvm->strings.bytes + jvm->strings.strings.count * 4 * sizeof(u64);
}

static void read_codes(struct jvm *jvm, struct jvm_connection *connection)
{
	struct turn *turn = &jvm->turn;
	size_t strings = string_bytes(jvm), bytes = 0;

	for (u64 end_ns = now_ns() + TURN_NS;
	     turn->done < turn->codes.count && now_ns() < end_ns;) {
		struct wanted_code *wanted = &turn->codes.items[turn->done++];

		turn->lacks_room = bytes + string_bytes(jvm) - strings >= turn->room;
		if (!turn->lacks_room)
			wanted->result = java_code_read(&connection->reader, &wanted->code,
							wanted->form, &jvm->strings);
		bytes += wanted->result ? java_code_bytes(wanted->result) : 0;
	}
}

static void run_turn(struct job *job)
{
	struct jvm *jvm = (struct jvm *)job;
	struct turn *turn = &jvm->turn;
	CLEANUP(jvm_disconnect) struct jvm_connection connection;

	jvm_connect(&connection, &jvm->jvms->access, job->thread, &jvm->process);
	if (turn->sets_up) {
		int r = jvm_set_up(&connection.reader, &turn->missing);

		turn->names_threads = r == 0;
		turn->missing = r == -ENOTSUP ? turn->missing : NULL;
	}
	read_codes(jvm, &connection);
	if (turn->names_threads) {
		u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		jvm_ask(&connection.reader, HOTSPOT_ASK_NAMES, 0, 0);
		turn->naming_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	}
	turn->is_gone = connection.is_gone;
}

/* Not while its job is under way. */
static void empty(struct jvm *jvm)
{
	for (u32 id = 0; id < jvm->codes.count; id++)
		java_code_free(((struct known_code *)pool_at(&jvm->codes, id))->code);
	pool_release(&jvm->codes);
	string_pool_release(&jvm->strings);
	jvm->next.codes.count = jvm->code_bytes = jvm->bytes = 0;
	jvm->has_gaps = false;
	jvm->emptied_ns = now_ns();
}

static void drop_jvm(struct jvm *jvm)
{
	LIST_REMOVE(jvm, link);
	empty(jvm);
	free(jvm->next.codes.items);
	free(jvm);
}

static size_t room_for(const struct jvm *jvm)
{
	size_t all = 0, of_user = 0;

	FOR_EACH_JVM (other, jvm->jvms) {
		all += other->bytes;
		of_user += jvm->process.uid && other->process.uid == jvm->process.uid ? other->bytes
										      : 0;
	}
	return MIN(MIN(MAX_BYTES - MIN(all, MAX_BYTES),
		       MAX_BYTES_OF_USER - MIN(of_user, MAX_BYTES_OF_USER)),
		   MAX_BYTES_OF_JVM - MIN(jvm->bytes, MAX_BYTES_OF_JVM));
}

static void start_turn(struct jvm *jvm)
{
	u64 now = now_ns();

	if (jvm->asked_ns)
		return;
	jvm->next.names_threads = jvm->wants_names && now >= jvm->next_naming_ns;
	if (jvm->wants_names && !jvm->next.names_threads)
		timer_set_by(jvm->jvms->timer, jvm->next_naming_ns);
	if (!jvm->next.sets_up && !jvm->next.codes.count && !jvm->next.names_threads)
		return;
	jvm->wants_names &= !jvm->next.names_threads;
	jvm->turn = jvm->next;
	jvm->turn.room = room_for(jvm);
	jvm->next = (struct turn){};
	jvm->asked_ns = now;
	thread_pool_submit(jvm->jvms->thread_pool, &jvm->job);
	timer_set_by(jvm->jvms->timer, now + CHECK_NS);
}

static void warn_once(struct jvms *jvms, const struct jvm *jvm)
{
	const char *missing = jvm->turn.missing;

	if (jvms->has_warned || !missing)
		return;
	jvms->has_warned = true;
	log_warning(
		"the JVM of the process %u has an unknown layout (at %.*s), so its stacks have no Java frames; a newer thprof may know it",
		jvm->process.pid, (int)strcspn(missing, " "), missing);
}

static void finish_turn(struct job *job, bool has_run)
{
	struct jvm *jvm = (struct jvm *)job;
	struct jvms *jvms = jvm->jvms;
	struct turn *turn = &jvm->turn;

	for (size_t i = 0; i < turn->codes.count; i++) {
		const struct wanted_code *wanted = &turn->codes.items[i];

		if (i >= turn->done) {
			VECTOR_PUSH(&jvm->next.codes, *wanted);
			continue;
		}
		*(struct known_code *)pool_get(&jvm->codes, &wanted->key) =
			(struct known_code){ wanted->key, wanted->result, true };
		jvm->code_bytes += wanted->result ? java_code_bytes(wanted->result) : 0;
	}
	free(TAKE_PTR(turn->codes.items));
	jvm->bytes = jvm->code_bytes + string_bytes(jvm) + pool_memory(&jvm->codes);
	jvm->asked_ns = 0;
	jvm->is_gone = turn->is_gone;
	jvm->has_gaps |= turn->is_gone || turn->lacks_room || jvm->bytes >= MAX_BYTES_OF_JVM;
	if (turn->names_threads)
		jvm->next_naming_ns =
			now_ns() + MAX(turn->naming_ns * TIME_PER_NAMING, LEAST_NAMING_PAUSE_NS);
	if (!has_run || !jvms->timer)
		return;
	warn_once(jvms, jvm);
	if (jvms->read)
		jvms->read(jvms->context);
	start_turn(jvm);
}

static struct jvm *get_jvm(struct jvms *jvms, const struct jvm_event *process)
{
	struct jvm *jvm = find_jvm(jvms, process->pid, process->start_ns);

	if (!jvm) {
		jvm = xcalloc(1, sizeof(*jvm));
		jvm->job = (struct job){ .run = run_turn,
					 .finish = finish_turn,
					 .group = process->uid };
		jvm->jvms = jvms;
		jvm->process = *process;
		jvm->codes = POOL_KEYED(struct known_code, code);
		LIST_INSERT_HEAD(&jvms->buckets[process->pid % BUCKETS], jvm, link);
	}
	jvm->used_ns = now_ns();
	return jvm;
}

static bool is_overdue(const struct jvm *jvm)
{
	return jvm->asked_ns && now_ns() > jvm->asked_ns + TIMEOUT_NS;
}

static void check_idle_jvm(struct jvm *jvm, u64 now)
{
	if (jvm->is_gone && now > jvm->used_ns + GRACE_NS)
		return drop_jvm(jvm);
	if (now > jvm->used_ns + KEEP_NS) {
		empty(jvm);
		jvm->used_ns = now;
		jvm->wants_names = true;
	} else if (jvm->has_gaps && !jvm->is_gone && now > jvm->emptied_ns + KEEP_NS) {
		empty(jvm);
	}
	timer_set_by(jvm->jvms->timer, now + GRACE_NS);
	start_turn(jvm);
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context)
{
	struct jvms *jvms = context;
	bool has_overdue = false;
	u64 now = now_ns();

	FOR_EACH_JVM (jvm, jvms) {
		has_overdue |= is_overdue(jvm);
		if (jvm->asked_ns)
			timer_set_by(jvms->timer, now + CHECK_NS);
		else
			check_idle_jvm(jvm, now);
	}
	if (has_overdue && jvms->read)
		jvms->read(jvms->context);
	return 0;
}

/* A process can make a read of its memory hang. So a user gets one thread, and root keeps one. */
static bool admits(u64 uid, const u64 *running, int count)
{
	int ordinary = 0;

	for (int i = 0; uid && i < count; i++) {
		if (running[i] == uid)
			return false;
		ordinary += running[i] != 0;
	}
	return ordinary < JVM_READER_LANES - 1;
}

struct jvms *jvms_new(sd_event *loop, const struct blobs *blobs, struct hotspot_request *requests,
		      int channel)
{
	struct thread_pool *thread_pool = thread_pool_start(
		&(struct thread_pool_options){ .name = "thprofd-jvm",
					       .threads = JVM_READER_LANES,
					       .loop = loop,
					       .admits = admits,
					       .stop_timeout_seconds = STOP_TIMEOUT_SECONDS });

	if (!thread_pool)
		return NULL;

	struct jvms *jvms = xcalloc(1, sizeof(*jvms));

	jvms->blobs = blobs;
	jvms->access = (struct jvm_access){ requests, channel, PTHREAD_MUTEX_INITIALIZER };
	jvms->thread_pool = thread_pool;
	jvms->timer = timer_new(loop, on_timer, jvms);
	return jvms;
}

void jvms_free(struct jvms *jvms)
{
	if (!jvms)
		return;
	jvms->timer = sd_event_source_disable_unref(jvms->timer);
	thread_pool_free(jvms->thread_pool);
	FOR_EACH_JVM (jvm, jvms)
		drop_jvm(jvm);
	free(jvms);
}

void jvms_on_read(struct jvms *jvms, void (*read)(void *context), void *context)
{
	jvms->read = read;
	jvms->context = context;
}

void jvms_announce(struct jvms *jvms, const struct jvm_event *event)
{
	struct jvm *jvm = get_jvm(jvms, event);

	jvm->next.sets_up = !jvm->asked_ns || !jvm->turn.sets_up;
	start_turn(jvm);
}

/* Queues the code in a blob unless it is known. Returns its JVM while it is yet to be read. */
static struct jvm *want_code(struct jvms *jvms, u64 key)
{
	struct wanted_code wanted = { .key = key };
	struct cursor blob = blobs_find(jvms->blobs, key, &wanted.form);

	if ((wanted.form != HOTSPOT_COMPILED && wanted.form != HOTSPOT_INTERPRETED) ||
	    cursor_left(&blob) != sizeof(wanted.code))
		return NULL;
	memcpy(&wanted.code, blob.at, sizeof(wanted.code));

	struct jvm *jvm = get_jvm(jvms, &wanted.code.process);
	u32 id = pool_find(&jvm->codes, &key);

	if (id != POOL_NONE)
		return ((struct known_code *)pool_at(&jvm->codes, id))->is_settled ? NULL : jvm;
	if (jvm->bytes >= MAX_BYTES_OF_JVM || jvm->next.codes.count >= MAX_WANTED)
		return NULL;
	pool_intern(&jvm->codes, &key);
	VECTOR_PUSH(&jvm->next.codes, wanted);
	start_turn(jvm);
	return jvm;
}

void jvms_read_ahead(struct jvms *jvms, u64 key)
{
	want_code(jvms, key);
}

static const struct known_code *find_known(const struct jvm *jvm, u64 key)
{
	u32 id = jvm ? pool_find(&jvm->codes, &key) : POOL_NONE;

	return id == POOL_NONE ? NULL : pool_at(&jvm->codes, id);
}

bool jvms_catch_up(struct jvms *jvms, const struct raw_stack *stack)
{
	struct jvm *jvm = find_jvm(jvms, stack->runtime.jit_pid, stack->runtime.jit_start_ns);
	bool is_ready = true;

	if (jvm)
		jvm->used_ns = now_ns();
	for (size_t i = 0; i < stack->runtime.words; i++) {
		u64 key = WORD_VALUE(stack->words[i]) >> WORD_INSTRUCTION_BITS;
		const struct known_code *known = find_known(jvm, key);

		if (WORD_KIND(stack->words[i]) != WORD_CODE || (known && known->is_settled))
			continue;

		const struct jvm *awaited = want_code(jvms, key);

		is_ready &= !awaited || is_overdue(awaited);
	}
	return is_ready;
}

const struct java_code *jvms_find_code(const struct jvms *jvms, const struct runtime_part *process,
				       u64 key)
{
	const struct known_code *known =
		find_known(find_jvm(jvms, process->jit_pid, process->jit_start_ns), key);

	return known ? known->code : NULL;
}

bool jvms_want_thread_names(struct jvms *jvms, u32 pid, u64 start_ns)
{
	struct jvm *jvm = find_jvm(jvms, pid, start_ns);

	if (!jvm || jvm->is_gone)
		return false;
	jvm->wants_names = true;
	start_turn(jvm);
	return true;
}
