#include "core/linux/signal/queue.h"

#include "core/memory/heap.h"

struct queued_signal {
    struct list_link link;
    siginfo_t info;
};

s64 signal_queue_add(struct signal_queue *queue, const siginfo_t *info)
{
    bool merges = info->si_signo < SIGRTMIN && info->si_code != SI_TIMER;

    if (merges && queue->set & signal_bit(info->si_signo))
        return 0;
    if (!merges && (queue->count >= MAX_QUEUED_SIGNALS || !heap_has_plenty()))
        return -EAGAIN;

    struct queued_signal *queued = heap_alloc(sizeof(*queued));
    if (!queued)
        return -EAGAIN;
    queued->info = *info;
    list_append(&queue->details, &queued->link);
    queue->set |= signal_bit(info->si_signo);
    queue->count++;
    return 0;
}

static struct queued_signal *oldest(struct signal_queue *queue, int number)
{
    list_for_each(struct queued_signal, queued, &queue->details, link) {
        if (queued->info.si_signo == number)
            return queued;
    }
    return NULL;
}

bool signal_queue_take(struct signal_queue *queue, u64 set, siginfo_t *info)
{
    if (!(queue->set & set))
        return false;

    int number = 1 + __builtin_ctzll(queue->set & set);
    struct queued_signal *queued = oldest(queue, number);

    *info = queued->info;
    list_remove(&queued->link);
    heap_free(queued);
    queue->count--;
    if (!oldest(queue, number))
        queue->set &= ~signal_bit(number);
    return true;
}

void signal_queue_drop(struct signal_queue *queue, u64 set)
{
    for (siginfo_t dropped; signal_queue_take(queue, set, &dropped);)
        continue;
}

siginfo_t *signal_queue_find_timer(struct signal_queue *queue, int timer_id)
{
    list_for_each(struct queued_signal, queued, &queue->details, link) {
        if (queued->info.si_code == SI_TIMER && queued->info.si_tid == timer_id)
            return &queued->info;
    }
    return NULL;
}
