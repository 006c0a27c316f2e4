#include "tests/firmware/awkward.h"

#define MOST_TABLES  8
#define RSDP_V1_SIZE 20

struct table_header {
    char signature[4];
    u32 length;
    u8 revision, checksum;
    u8 about_the_maker[26];
} PACKED;

/* ACPI 1.0's, with an RSDT. */
struct root {
    char signature[8];
    u8 checksum;
    u8 maker[6];
    u8 revision;
    u32 list_address;

    struct table_header list;
    u32 addresses[MOST_TABLES];
} PACKED;

static u8 sum_of(const void *data, size_t size)
{
    u8 sum = 0;

    for (size_t i = 0; i < size; i++)
        sum += ((const u8 *)data)[i];
    return sum;
}

void install_acpi_tables(struct bytes tables)
{
    struct root *root = (void *)new_pages(EfiACPIReclaimMemory, sizeof(*root) + tables.size);
    u8 *first = (u8 *)(root + 1);
    size_t count = 0;

    BS->SetMem(root, sizeof(*root), 0);
    BS->CopyMem(first, (void *)tables.data, tables.size);
    for (u8 *at = first; at < first + tables.size; at += ((struct table_header *)at)->length)
        root->addresses[count++] = (u32)(u64)at;

    BS->CopyMem(root->list.signature, "RSDT", sizeof(root->list.signature));
    root->list.length = (u32)(sizeof(root->list) + count * sizeof(u32));
    root->list.checksum -= sum_of(&root->list, root->list.length);
    BS->CopyMem(root->signature, "RSD PTR ", sizeof(root->signature));
    root->list_address = (u32)(u64)&root->list;
    root->checksum -= sum_of(root, RSDP_V1_SIZE);

    BS->InstallConfigurationTable(&(EFI_GUID)ACPI_20_TABLE_GUID, NULL);
    BS->InstallConfigurationTable(&(EFI_GUID)ACPI_TABLE_GUID, root);
}
