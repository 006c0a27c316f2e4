/* Allocates and frees one small block so many times, between two marks. */
#include <stdlib.h>

#include "tests/workloads/mark.h"

int main(int count, char **arguments)
{
    long blocks = count > 1 ? atol(arguments[1]) : 1;

    mark();
    while (blocks--) {
        void *volatile block = malloc(100);

        free(block);
    }
    mark();
    return 0;
}
