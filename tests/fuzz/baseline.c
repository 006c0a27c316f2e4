/* A baseline for `stat`. What is taken for one is then held against itself. */
#include "host/report/baseline.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    const limit_list limits = {&(struct limit){0}, 1, 1};
    struct measurement measurement = {.name = "input"};
    struct pool pool = {0};

    if (!baseline_parse((struct bytes){data, size}, &pool, &measurement)) {
        struct judgement judgement = limits_judge(&limits, &measurement, &measurement);

        judgement_tell(&judgement);
        judgement_release(&judgement);
    }
    free(measurement.readings.items);
    pool_release(&pool);
    return 0;
}
