/*
 * Loading parses the kernel's BTF twice, and each time holds two copies of its megabytes. Faulting
 * in fresh pages for them would take longer than the parsing.
 */
#pragma once

/* Has malloc keep room for that, in huge pages where the kernel allows them. */
void *heap_reserve(void);

/* Takes what heap_reserve() returned, and hands the unused pages back to the kernel. */
void heap_give_back(void *reserved);
