/* A .dwp's index: a row for each unit, and a column for each section. GNU's and DWARF 5's agree. */
#pragma once

#include "lib/types.h"

struct package_row {
    u64 number; /* from 1; 0 if there is no such unit */
    u64 columns, rows;
    struct bytes cells;
};

struct package_row package_find(struct bytes index, u64 unit_id);

/* That unit's part of `section`, whose DW_SECT number is `kind`; or empty. */
struct bytes package_share(const struct package_row *row, u64 kind, struct bytes section);
