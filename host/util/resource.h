/*
 * The files that come with the command, such as baretrace.efi, kernel.elf and vpmu.so.
 * They lie beside it in a build, and in ../lib/baretrace/ once installed.
 */
#pragma once

/* An absolute path, which the caller frees, or NULL. */
char *resource_find(const char *name);

/* The same, but fails where that gives NULL. */
char *resource_path(const char *name);
