/* Intrusive doubly linked lists. A zeroed list is empty, and a zeroed link is on no list. */
#pragma once

#include "lib/types.h"

struct list_link {
    struct list_link *next, *previous;
    struct list *list;
};

struct list {
    struct list_link *first, *last;
};

/* A `successor` of NULL is the end. */
static inline void list_insert(struct list *list, struct list_link *link,
                               struct list_link *successor)
{
    struct list_link **from_behind = successor ? &successor->previous : &list->last;

    *link = (struct list_link){successor, *from_behind, list};
    *(link->previous ? &link->previous->next : &list->first) = link;
    *from_behind = link;
}

static inline void list_append(struct list *list, struct list_link *link)
{
    list_insert(list, link, NULL);
}

/* Does nothing to a link that is on no list. */
static inline void list_remove(struct list_link *link)
{
    if (!link->list)
        return;
    *(link->previous ? &link->previous->next : &link->list->first) = link->next;
    *(link->next ? &link->next->previous : &link->list->last) = link->previous;
    link->list = NULL;
}

static inline void *list_owner(struct list_link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

#define list_first(list, type, member) ((type *)list_owner((list)->first, offsetof(type, member)))
#define list_next(item, type, member)                                                              \
    ((type *)list_owner((item)->member.next, offsetof(type, member)))

/* The body may remove or free `item`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` make a declaration */
#define list_for_each(type, item, list, member)                                                    \
    for (type *item = list_first(list, type, member), *item##_next;                                \
         item && (item##_next = list_next(item, type, member), true); item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
