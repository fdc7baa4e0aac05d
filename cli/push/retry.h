/* The life of a refused profile: it is spooled, sent again, and at last accepted or given up. */
#pragma once

#include "cli/push/delivery.h"
#include "cli/push/spool.h"

/* Spools a profile that has just got this outcome; 0, or a negative errno after logging. */
int retry_later(struct delivery *delivery, struct spool *spool, const struct upload *upload,
		enum outcome outcome);

/* Sends some of those that are due; 1 if more are, 0 if not, or a negative errno as delivery's. */
int retry_due(struct delivery *delivery, struct spool *spool);
