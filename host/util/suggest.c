#include "host/util/suggest.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_NAME    96
#define SHORTEST_PREFIX 3

static bool same_letter(char a, char b)
{
    return tolower((u8)a) == tolower((u8)b);
}

/* Insertions, deletions, changes and swaps of neighbours each count one. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    u8 cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                cost[i][j] = (u8)(i + j);
                continue;
            }
            int least = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);

            least = MIN(least, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (u8)least;
        }
    }
    return cost[a_size][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    size_t typed_size = strlen(suggestion->typed), name_size = strlen(name);

    if (typed_size > LONGEST_NAME || name_size > LONGEST_NAME)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_size, name, name_size);
    size_t shared = MIN(typed_size, name_size);
    bool is_prefix = shared >= SHORTEST_PREFIX && !strncasecmp(suggestion->typed, name, shared);

    if (distance > MAX(typed_size, name_size) / 3 && !is_prefix)
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
