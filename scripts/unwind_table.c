/* Writes the unwind table of the ELF file on standard input. The kernel carries its vDSO's. */

#include <stdio.h>
#include <stdlib.h>

#include "host/elf/cfi.h"

int main(void)
{
    struct buffer file = {0}, table = {0};
    u8 block[BUFSIZ];

    while (!feof(stdin) && !ferror(stdin))
        buffer_append(&file, block, fread(block, 1, sizeof(block), stdin));

    bool is_done = cfi_compile(bytes_of_buffer(&file), NULL, &table) &&
                   fwrite(table.data, table.size, 1, stdout) == 1 && fflush(stdout) == 0;

    free(file.data);
    free(table.data);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
