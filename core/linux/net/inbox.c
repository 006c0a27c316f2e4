#include "core/linux/net/inbox.h"

#include "core/memory/heap.h"

#define LETTER_LOAD 768 /* so that a buffer takes about as many short messages as Linux's */

s64 inbox_add(struct inbox *inbox, struct transfer *from, size_t size,
              const struct envelope *envelope)
{
    struct letter *letter = heap_has_plenty() ? heap_alloc(sizeof(*letter)) : NULL;
    s64 error = letter ? queue_append(&inbox->bytes, from, size) : -ENOMEM;

    if (error) {
        heap_free(letter);
        return error;
    }
    letter->size = size;
    letter->envelope = *envelope;
    rights_hold(envelope->rights);
    list_append(&inbox->letters, &letter->link);
    inbox->load += size + LETTER_LOAD;
    return 0;
}

s64 inbox_extend(struct inbox *inbox, struct transfer *from, size_t size)
{
    s64 error = queue_append(&inbox->bytes, from, size);

    if (!error) {
        container_of(inbox->letters.last, struct letter, link)->size += size;
        inbox->load += size;
    }
    return error;
}

void inbox_drop(struct inbox *inbox, size_t size)
{
    struct letter *letter = inbox_first(inbox);
    struct rights *rights = letter->envelope.rights;

    queue_drop(&inbox->bytes, size);
    inbox->load -= size;
    letter->size -= size;
    letter->envelope.rights = NULL; /* they go with the first byte */
    if (!letter->size) {
        list_remove(&letter->link);
        heap_free(letter);
        inbox->load -= LETTER_LOAD;
    }
    rights_release(rights);
}

void inbox_clear(struct inbox *inbox)
{
    while (inbox->letters.first)
        inbox_drop(inbox, inbox_first(inbox)->size);
}
