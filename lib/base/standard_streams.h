/* Descriptors 0 to 2, which a program may be started without. */
#pragma once

/*
 * Fills each one that is closed with a placeholder, so that no file or socket gets its number and
 * with it the program's messages. Reads and writes still fail with EBADF, and a program that this
 * one executes finds it closed. Returns 0, or a negative errno with the cause logged.
 */
int standard_streams_reserve(void);
