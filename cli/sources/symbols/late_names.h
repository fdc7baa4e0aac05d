/* Names the frames of stripped modules after the fact, by their build ids. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Has the frames that are decoded into the profile named from the debug files on this machine, so
 * that whatever shrinks it while it is read goes by the new names.
 */
void late_names_attach(struct profile *profile);

/*
 * Asks debuginfod for the modules that still have unnamed frames, the hottest first, and names all
 * frames and counted functions. No frame or stack changes its id. It does nothing to a profile that
 * has not been attached.
 */
void late_names_add(struct profile *profile);
