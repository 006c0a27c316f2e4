#include "drivers/machine_check.h"

#include "arch/msr.h"
#include "lib/format.h"

#define MSR_MCG_CAP     0x179
#define MSR_MC0_STATUS  0x401
#define MSR_MC0_ADDRESS 0x402
#define BANK_STRIDE     4
#define MOST_BANKS      32 /* other registers follow; AMD keeps further banks elsewhere */

#define STATUS_HAS_ADDRESS BIT(58)
#define STATUS_VALID       BIT(63)

void machine_check_describe(char *text, size_t size)
{
    u64 banks = MIN(bit_field(msr_read(MSR_MCG_CAP), 7, 0), MOST_BANKS);
    size_t length = 0;

    text[0] = '\0';
    for (u32 bank = 0; bank < banks; bank++) {
        u64 status = msr_read(MSR_MC0_STATUS + bank * BANK_STRIDE);

        if (!(status & STATUS_VALID))
            continue;
        length += format_text(text + length, size - length, ", bank %u status 0x%lx", bank, status);
        if (status & STATUS_HAS_ADDRESS)
            length += format_text(text + length, size - length, " address 0x%lx",
                                  msr_read(MSR_MC0_ADDRESS + bank * BANK_STRIDE));
    }
}
