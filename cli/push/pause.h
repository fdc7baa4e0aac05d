/* Waiting between requests. A signal stops push there, so that no reply goes unheard. */
#pragma once

#include "lib/base/base.h"

/* Holds back SIGINT, SIGTERM and SIGHUP for pause_for(). */
void pause_hold_signals(void);

/* Sleeps; 0, or -EINTR as soon as one of them has come. */
int pause_for(u64 ns);

/* Whether one has come that pause_for() has yet to see. */
bool pause_has_signal(void);

/* How long to wait after this many failures in a row, if the server asked for `wanted_ns` or 0. */
u64 pause_after_failures(unsigned int failures, u64 wanted_ns);
