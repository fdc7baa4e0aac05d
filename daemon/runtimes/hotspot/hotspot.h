/* HotSpot, the JVM: where its flags say whether compiled Java code keeps frame pointers. */
#pragma once

#include "daemon/elf/binary.h"

/* Notes those flags in the unwind table of a binary whose symbols have been added, if it is one. */
void hotspot_identify(const struct elf_file *file, struct binary *binary);
