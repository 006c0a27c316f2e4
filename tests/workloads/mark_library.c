/* Lets an interpreter make a mark. */
#include "tests/workloads/mark.h"

void mark_from_outside(void)
{
    mark();
}
