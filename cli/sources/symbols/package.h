/* Which Debian package has installed a file. */
#pragma once

/* Its name, to be freed; NULL if there is none, or no dpkg. */
char *package_of_file(const char *path);
