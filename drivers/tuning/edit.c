#include "drivers/tuning/edit.h"

#include "arch/msr.h"

static bool holds(const struct msr_edit *edit, u64 bits)
{
    u64 value;

    return msr_try_read(edit->msr, &value) && !((value ^ bits) & edit->mask);
}

static bool write_over(const struct msr_edit *edit, u64 present, u64 bits)
{
    return msr_try_write(edit->msr, (present & ~edit->mask) | (bits & edit->mask));
}

bool msr_edit_make(struct msr_edit *edit)
{
    if (!edit->msr)
        return true;
    edit->is_made =
        msr_try_read(edit->msr, &edit->original) && write_over(edit, edit->original, edit->bits);
    return edit->is_made && holds(edit, edit->bits);
}

bool msr_edit_undo(struct msr_edit *edit)
{
    u64 present;

    if (!edit->is_made)
        return true;
    edit->is_made = false;
    return msr_try_read(edit->msr, &present) && write_over(edit, present, edit->original) &&
           holds(edit, edit->original);
}
