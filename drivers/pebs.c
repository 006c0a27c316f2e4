#include "drivers/pebs.h"

#define MSR_MISC_ENABLE       0x1a0
#define MSR_CAPABILITIES      0x345
#define MSR_PEBS_ENABLE       0x3f1
#define MSR_PEBS_GROUPS       0x3f2
#define MSR_LATENCY_THRESHOLD 0x3f6
#define MSR_DEBUG_STORE       0x600

#define ENABLE_LATENCY(counter) BIT(32 + (counter)) /* before format 4 */
#define ENABLE_PRECISE_STORES   BIT(63)             /* in format 1 */

/* The places that the reloads of general counters take. */
#define GENERAL_RELOADS_OF_FORMAT_4 8
#define GENERAL_RELOADS             32

_Static_assert(offsetof(struct debug_store, base) == 0x20, "as in the SDM");
_Static_assert(offsetof(struct debug_store, reloads) == 0x40, "as in the SDM");

void pebs_read_capabilities(const struct pmu_caps *caps, u64 *capabilities, u64 *misc_enable)
{
    if (!caps->has_debug_store || !caps->has_capability_msr ||
        !msr_try_read(MSR_CAPABILITIES, capabilities) ||
        !msr_try_read(MSR_MISC_ENABLE, misc_enable))
        *capabilities = *misc_enable = 0;
}

void pebs_open(struct pebs *pebs, u64 groups)
{
    struct debug_store *store = &pebs->store;

    pebs->groups = pebs->caps.is_adaptive ? groups : 0;
    pebs->record_words = pebs_record_size(pebs->caps.format, pebs->groups) / sizeof(u64);
    store->base = store->index = (uintptr_t)pebs->buffer;
    store->threshold = (uintptr_t)&pebs->buffer[pebs->record_words];
    store->end =
        (uintptr_t)&pebs->buffer[PEBS_BUFFER_WORDS - PEBS_BUFFER_WORDS % pebs->record_words];
    msr_write(MSR_DEBUG_STORE, (uintptr_t)store);
    if (pebs->caps.is_adaptive)
        msr_write(MSR_PEBS_GROUPS, pebs->groups);
}

void pebs_close(const struct pebs *pebs)
{
    pebs_disable();
    if (pebs->caps.is_adaptive)
        msr_write(MSR_PEBS_GROUPS, 0);
    msr_write(MSR_DEBUG_STORE, 0);
}

const struct pmc *pebs_add(struct pebs *pebs, struct pmc_bank *bank, unsigned number, u64 control,
                           u64 least_latency)
{
    enum pebs_access access = pebs_access_of(bank->caps.pebs_design, control);

    pebs->enable |= BIT(number);
    if (access == PEBS_TIMED_LOAD)
        msr_write(MSR_LATENCY_THRESHOLD, MAX(least_latency, PEBS_LEAST_LATENCY));
    if (access == PEBS_TIMED_LOAD && pebs->caps.format < PEBS_FIRST_ADAPTIVE_FORMAT)
        pebs->enable |= ENABLE_LATENCY(number);
    if (access == PEBS_L1_STORE && pebs->caps.format < PEBS_FIRST_EXACT_FORMAT)
        pebs->enable |= ENABLE_PRECISE_STORES;
    return pmc_add(bank, number, control | (pebs->groups ? CONTROL_ADAPTIVE : 0));
}

void pebs_set_reload(struct pebs *pebs, const struct pmc *counter, u64 value)
{
    unsigned place = (unsigned)__builtin_ctzll(counter->global_bit);

    if (place >= FIRST_FIXED_COUNTER) {
        place -= FIRST_FIXED_COUNTER;
        place += pebs->caps.format == PEBS_FIRST_ADAPTIVE_FORMAT ? GENERAL_RELOADS_OF_FORMAT_4
                                                                 : GENERAL_RELOADS;
    }
    publish(pebs->store.reloads[place], value & pmc_mask(counter));
}

void pebs_enable(const struct pebs *pebs)
{
    msr_write(MSR_PEBS_ENABLE, pebs->enable);
}

void pebs_disable(void)
{
    msr_write(MSR_PEBS_ENABLE, 0);
}

bool pebs_read(const struct pebs *pebs, size_t index, struct pebs_record *record)
{
    u64 written = (observe(pebs->store.index) - pebs->store.base) / sizeof(u64);

    if ((index + 1) * pebs->record_words > MIN(written, PEBS_BUFFER_WORDS))
        return false;
    pebs_record_read(record, &pebs->buffer[index * pebs->record_words], pebs->caps.format,
                     pebs->groups);
    return true;
}
