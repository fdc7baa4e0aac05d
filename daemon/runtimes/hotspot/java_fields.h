/* The offsets of fields in Java objects. No table has them, but each class describes its own. */
#pragma once

#include "daemon/runtimes/hotspot/reader.h"

/* Fills in those of the layout that it finds. Without the others BPF only learns less. */
void find_java_fields(struct jvm_reader *reader, struct hotspot_layout *layout);
