#pragma once

/*
 * Looks for a command in PATH, as a shell does: the first executable file of that name, else the
 * first file. NULL if there is none. The caller frees it.
 */
char *which(const char *name);

/* The same in another list of folders. */
char *which_in(const char *folders, const char *name);
