/* Each scene writes to one member of one struct, which it gets hold of in a way of its own. */
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define ROUNDS   30000
#define COUNT    50

struct leg {
    int size;
    volatile int price;
};

#define RECORD(name)                                                                               \
    struct name {                                                                                  \
        long id;                                                                                   \
        struct leg legs[2];                                                                        \
        volatile long hits;                                                                        \
        union {                                                                                    \
            volatile long whole;                                                                   \
            double real;                                                                           \
        };                                                                                         \
    }

RECORD(global) globals[COUNT];
RECORD(local);
RECORD(kept) * kept;
RECORD(wrapped);
RECORD(made);
RECORD(carved);

struct flexible {
    long length;
    volatile char text[];
};

static char arena[4096];
void *volatile escaped;

static NOINLINE void *checked_alloc(size_t size)
{
    void *block = calloc(1, size);

    if (!block)
        abort();
    return block;
}

static NOINLINE struct made *make(void)
{
    void *block = calloc(1, sizeof(struct made));

    escaped = block;
    return block;
}

NOINLINE void write_carved(struct carved *carved)
{
    carved->hits = 1;
}

/* No type reaches this, so the one from the allocation has to. */
static NOINLINE void write_bytes(void *start, size_t stride, size_t count)
{
    for (size_t i = 0; i < ROUNDS; i++)
        *((volatile char *)start + i % count * stride) = 1;
}

int main(void)
{
    write_bytes((void *)&globals[0].legs[1].price, sizeof(*globals), COUNT);

    struct local *local = calloc(COUNT, sizeof(*local));
    write_bytes((void *)&local->hits, sizeof(*local), COUNT);
    free(local);

    kept = calloc(1, sizeof(*kept));
    write_bytes((void *)&kept->whole, 0, 1);

    struct wrapped *wrapped = checked_alloc(sizeof(*wrapped));
    write_bytes((void *)&wrapped->legs[0].price, 0, 1);
    free(wrapped);

    escaped = make();
    write_bytes(escaped, 0, 1);

    struct flexible *flexible = calloc(1, sizeof(*flexible) + COUNT);
    write_bytes((void *)flexible->text, 1, COUNT);
    free(flexible);

    escaped = arena + 1000;
    for (size_t i = 0; i < ROUNDS; i++)
        write_carved(escaped);
    return 0;
}
