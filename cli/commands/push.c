#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/print/number.h"
#include "cli/push/pause.h"
#include "cli/push/round.h"

/* Returns -EINTR when told to stop; under --once also 0, or the first failure. */
static int follow(struct sender *sender, const struct push_options *options)
{
	unsigned int failures = 0;

	for (;;) {
		u64 profiles = sender->delivery.profiles;
		int r = push_round(sender);
		u64 pause_ns = r ? 0 : options->interval_ns;

		if (r == -EINTR || (r <= 0 && options->once))
			return r;
		if (pause_has_signal())
			return -EINTR;
		if (failures && r >= 0)
			log_info("pushing again");
		if (r >= 0 || sender->delivery.profiles > profiles)
			failures = 0;
		if (r < 0) {
			pause_ns = pause_after_failures(++failures,
							sender->delivery.server.retry_after_ns);
			log_info("trying again in %s", number_time((double)pause_ns).text);
		}
		if (pause_for(pause_ns) < 0)
			return -EINTR;
	}
}

static int push(struct sender *sender, const struct push_options *options)
{
	int status = delivery_open(&sender->delivery, options);

	if (status)
		return status;
	if (cursor_file_open(&sender->file, options->state_directory) < 0 ||
	    spool_open(&sender->spool, options->state_directory) < 0)
		return EXIT_FAILURE;
	sender->cursor = sender->file.saved;
	log_info("pushing to %s, with %s cursor in %s%s", sender->delivery.server.base_url,
		 sender->cursor.segment[0] ? "the" : "a new", options->state_directory,
		 sender->cursor.segment[0] && options->has_since ? ", which overrides --since"
								 : "");

	int r = follow(sender, options);

	log_info("pushed %llu samples in %llu profiles; %llu samples were refused",
		 sender->delivery.samples, sender->delivery.profiles,
		 sender->delivery.refused_samples);
	spool_compact(&sender->spool);
	if (sender->spool.entries.count)
		log_info("%zu profiles wait in %s for the next run", sender->spool.entries.count,
			 sender->spool.path);
	return options->once && (r < 0 || sender->delivery.refused_samples ||
				 sender->spool.entries.count)
		       ? EXIT_FAILURE
		       : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	CLEANUP(push_options_release) struct push_options options = {};
	struct sender sender = { .file.directory = -1, .spool = SPOOL_INIT };
	int status = push_options_parse(&options, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	pause_hold_signals();
	status = push(&sender, &options);
	cursor_file_close(&sender.file);
	spool_close(&sender.spool);
	delivery_close(&sender.delivery);
	return status;
}

const struct command command_push = { &push_command_line, run };
