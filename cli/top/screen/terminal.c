#include "cli/top/screen/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "cli/top/screen/line_writer.h"
#include "lib/base/io.h"
#include "lib/base/log.h"

#include <term.h>

/* How long the rest of a key's sequence may take to follow its Esc. */
#define ESCAPE_DELAY_MS 50

static SCREEN *screen;
static FILE *keyboard;
static int signals = -1;
static volatile sig_atomic_t is_taken;

/* For a fatal signal, whose handler cannot call curses. */
static struct termios original_modes;
static char reset_sequence[256];
static size_t reset_size;
static struct sigaction original_actions[NSIG];

static int open_keyboard(void)
{
	return isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
				    : open("/dev/tty", O_RDONLY | O_CLOEXEC);
}

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return (intptr_t)text == -1 ? NULL : text;
}

bool terminal_is_fit(void)
{
	AUTO_CLOSE int keys = open_keyboard();
	bool can_move = false;
	int status;

	if (!isatty(STDOUT_FILENO))
		return false;
	if (setupterm(NULL, STDOUT_FILENO, &status) == OK) {
		can_move = capability("cup");
		del_curterm(cur_term);
	}
	if (!can_move)
		log_info("printing tables, since TERM=%s is unknown or has no screen",
			 getenv("TERM") ?: "");
	return can_move && keys >= 0;
}

static int add_to_reset(int byte)
{
	if (reset_size < sizeof(reset_sequence))
		reset_sequence[reset_size++] = (char)byte;
	return byte;
}

static void on_fatal_signal(int number)
{
	if (is_taken) {
		is_taken = false;
		tcsetattr(STDOUT_FILENO, TCSANOW, &original_modes);
		write_all(STDOUT_FILENO, reset_sequence, reset_size);
	}
	sigaction(number, &original_actions[number], NULL);
	raise(number);
}

static bool is_fatal(int number)
{
	static const int others[] = { SIGKILL, SIGSTOP, SIGCHLD, SIGCONT, SIGTSTP,
				      SIGTTIN, SIGTTOU, SIGURG,	 SIGWINCH };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (number == others[i])
			return false;
	return true;
}

/* The signals that end this program in good order are blocked, and never get here. */
static void guard_against_death(void)
{
	static const char *const resets[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(resets); i++)
		if (capability(resets[i]))
			tputs(capability(resets[i]), 1, add_to_reset);
	for (int number = 1; number < NSIG; number++)
		if (is_fatal(number) && sigaction(number, NULL, &original_actions[number]) == 0 &&
		    original_actions[number].sa_handler != SIG_IGN)
			sigaction(number, &(struct sigaction){ .sa_handler = on_fatal_signal },
				  NULL);
}

static void do_nothing(UNUSED int number)
{
}

/* With a handler in place curses leaves a signal alone, and this takes it from a descriptor. */
static int catch_signals(void)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGWINCH);
	sigaddset(&caught, SIGCONT);
	signal(SIGWINCH, do_nothing);
	if (signal(SIGTSTP, do_nothing) == SIG_IGN)
		signal(SIGTSTP, SIG_IGN);
	else
		sigaddset(&caught, SIGTSTP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

int terminal_open(void)
{
	/* Curses would take these for the size, for good. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	setlocale(LC_CTYPE, "");
	keyboard = fdopen(open_keyboard(), "r");
	/* In the background the first of these stops this program, until it has the terminal. */
	if (!keyboard || tcdrain(STDOUT_FILENO) < 0 ||
	    tcgetattr(STDOUT_FILENO, &original_modes) < 0 || catch_signals() < 0)
		return log_error(-errno, "cannot use the terminal: %s; try --plain",
				 strerror(errno));
	screen = newterm(NULL, stdout, keyboard);
	if (!screen)
		return log_error(-ENOTTY, "cannot use the terminal; try --plain");
	guard_against_death();
	is_taken = true;
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	writer_prepare();
	return 0;
}

static sigset_t mask_signal(int how, int number)
{
	sigset_t one, before;

	sigemptyset(&one);
	sigaddset(&one, number);
	sigprocmask(how, &one, &before);
	return before;
}

/* If a parent stopped first, the shell has the terminal, and SIGTTOU would interfere. */
static void give_back(void)
{
	if (!is_taken)
		return;

	sigset_t before = mask_signal(SIG_BLOCK, SIGTTOU);

	endwin();
	is_taken = false;
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static void allow_stop(void)
{
	if (signal(SIGTSTP, SIG_DFL) == SIG_IGN)
		signal(SIGTSTP, SIG_IGN);
	mask_signal(SIG_UNBLOCK, SIGTSTP);
}

void terminal_close(void)
{
	give_back();
	closep(&signals);
	allow_stop();
}

static void follow_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

static void suspend(void)
{
	give_back();
	allow_stop();
	raise(SIGTSTP);
	mask_signal(SIG_BLOCK, SIGTSTP);
	signal(SIGTSTP, do_nothing);
}

/* A terminal that controls no job has no foreground. */
static bool is_in_foreground(void)
{
	pid_t group = tcgetpgrp(STDOUT_FILENO);

	return group < 0 || group == getpgrp();
}

void terminal_sources(struct pollfd *sources)
{
	sources[0] = (struct pollfd){ .fd = signals, .events = POLLIN };
	sources[1] = (struct pollfd){ .fd = fileno(keyboard), .events = is_taken ? POLLIN : 0 };
}

bool terminal_work(const struct pollfd *sources)
{
	struct signalfd_siginfo received;
	bool has_changed = false;

	if (sources[1].revents & (POLLHUP | POLLERR))
		return false;
	while (read(signals, &received, sizeof(received)) == sizeof(received)) {
		has_changed = true;
		if (received.ssi_signo == SIGTSTP)
			suspend();
	}
	/* A shell sends no signal when it brings a running job to the foreground. */
	if (!is_in_foreground()) {
		give_back();
	} else if (!is_taken) {
		is_taken = true;
		follow_size();
		refresh();
	} else if (has_changed) {
		reset_prog_mode();
		follow_size();
	}
	return true;
}

bool terminal_is_ours(void)
{
	return is_taken;
}

int terminal_key(void)
{
	return is_taken ? getch() : ERR;
}
