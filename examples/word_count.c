/*
 * Counts the words of made-up texts in a hash table, and prints the most frequent. It is slower
 * than it looks: docs/examples.md finds out why. With the argument "fixed" it takes the cure.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_COUNT   5
#define WORD_COUNT   16000
#define VOCABULARY   40000
#define LONGEST_WORD 7
#define BUCKET_COUNT 65536
#define LETTERS      26

#define NOINLINE __attribute__((noinline))

struct entry {
    struct entry *next;
    const char *word;
    unsigned count;
};

static char text[WORD_COUNT * (LONGEST_WORD + 1) + 1];
static struct entry *buckets[BUCKET_COUNT];
static struct entry entries[VOCABULARY];
static size_t entry_count;
static bool fixed;

static unsigned next_random(void)
{
    static unsigned long state = 1;

    state = state * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(state >> 33);
}

static NOINLINE void write_text(void)
{
    char *next = text;

    for (unsigned i = 0; i < WORD_COUNT; i++) {
        unsigned rank = next_random() % (1 + next_random() % VOCABULARY);

        for (unsigned code = (rank + 1) * 100003; code; code /= LETTERS)
            *next++ = (char)('a' + code % LETTERS);
        *next++ = ' ';
    }
    *next = '\0';
}

static NOINLINE unsigned hash_word(const char *word)
{
    unsigned hash = 0;

    for (; *word; word++)
        hash = (fixed ? 31 * hash : hash) + (unsigned char)*word;
    return hash;
}

static NOINLINE struct entry *find_entry(struct entry *chain, const char *word)
{
    while (chain && strcmp(chain->word, word) != 0)
        chain = chain->next;
    return chain;
}

static NOINLINE void count_words(void)
{
    memset(buckets, 0, sizeof(buckets));
    entry_count = 0;
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " ")) {
        struct entry **bucket = &buckets[hash_word(word) % BUCKET_COUNT];
        struct entry *entry = find_entry(*bucket, word);

        if (!entry) {
            entry = &entries[entry_count++];
            *entry = (struct entry){.next = *bucket, .word = word};
            *bucket = entry;
        }
        entry->count++;
    }
}

static int compare_counts(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;

    return a->count == b->count ? strcmp(a->word, b->word) : a->count < b->count ? 1 : -1;
}

static NOINLINE void rank_words(void)
{
    qsort(entries, entry_count, sizeof(*entries), compare_counts);
    printf("%zu different words; \"%s\" comes %u times\n", entry_count, entries[0].word,
           entries[0].count);
}

int main(int argc, char **argv)
{
    fixed = argc > 1 && !strcmp(argv[1], "fixed");
    for (unsigned i = 0; i < TEXT_COUNT; i++) {
        write_text();
        count_words();
        rank_words();
    }
    return 0;
}
