/* What Debian's package database knows of a file. */
#pragma once

/* The package with the debug information of the one that installed `path`; or NULL. Free it. */
char *debug_package_for(const char *path);
