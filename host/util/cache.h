/*
 * Results that are slow to get, under $XDG_CACHE_HOME/baretrace. Any number of commands can use it
 * at once, with no lock: an entry is never changed in place, and one that is unfinished or damaged
 * fails its hash and reads as absent. The least recently used go once it is full.
 */
#pragma once

#include "host/util/hash.h"

/* Whether there is a folder that we can write. */
bool cache_is_usable(void);

/* Release what this finds with cache_release(). */
bool cache_read(const char *kind, struct content_hash key, struct bytes *value);
void cache_release(struct bytes value);

/* Before a write, for a kind that is made so often that it would push out the others. */
void cache_make_room(const char *kind, u64 most_entries);

/* A failure, such as a full disk, only leaves the entry absent. */
void cache_write(const char *kind, struct content_hash key, struct bytes value);
void cache_remove(const char *kind, struct content_hash key);
