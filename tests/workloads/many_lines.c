/* Threads that print as fast as they can, each line in two pieces of one writev(). */

#include <pthread.h>
#include <string.h>
#include <sys/uio.h>

#define THREADS    4
#define LINES      500
#define LINE_WIDTH 4000

static void *print_lines(void *index)
{
    char text[LINE_WIDTH];
    struct iovec pieces[] = {{text, sizeof(text)}, {"\n", 1}};

    memset(text, 'a' + (int)(long)index, sizeof(text));
    for (int i = 0; i < LINES; i++)
        writev(1, pieces, 2);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];

    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, print_lines, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
