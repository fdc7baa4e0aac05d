/* What each key does. */
#pragma once

#include "cli/top/screen/ui.h"

/* Acts on a key of terminal_key(). The ui must be refreshed before the next. */
void take_key(struct ui *ui, int key);
