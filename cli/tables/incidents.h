/* Prints the incidents of a part of the history, each with a sentence and the command that shows
 * more. */
#pragma once

#include "lib/profile/profile.h"

/* `socket` is for those commands, and may be NULL. */
void incidents_print(const struct profile *profile, const char *socket, bool json);

/* "stall", "cpu", "starved" or "oom". */
const char *incident_kind_name(const struct profile_incident *incident);

/* Its sentence, as raw text to be freed. */
char *incident_summary(const struct profile *profile, const struct profile_incident *incident);

/* From when it is worth a look: its start, or some time before a kill. */
u64 incident_lead_up(const struct profile_incident *incident);
