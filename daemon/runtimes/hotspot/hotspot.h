/* HotSpot, the JVM: where its flags say whether compiled Java code keeps frame pointers. */
#pragma once

#include "daemon/elf/binary.h"

/* If the file is libjvm, sets the binary's `runtime` with the addresses of those flags. */
void hotspot_identify(const struct elf_file *file, struct binary *binary);
