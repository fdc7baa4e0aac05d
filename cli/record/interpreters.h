/*
 * thprofd reads the interpreters that a target has mapped before it begins to sample. A command has
 * yet to start then, so the client maps those that it is likely to run.
 */
#pragma once

/* They stay mapped. A wrong guess costs only the reading of a file. */
void map_interpreters(char *const *command);
