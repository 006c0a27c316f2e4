/* ACPI tables laid out in a buffer that stands for physical memory. */
#pragma once

#include "drivers/acpi.h"

/* Forgets all tables. */
void firmware_image_clear(void);

/* Adds a table with a sound header, and returns it so that a test can spoil it. */
u8 *firmware_image_add(const char *signature, const void *body, size_t size);

/* Runs acpi_init() on it. */
void firmware_image_parse(void);

/* The address of the first table added. */
#define FIRST_TABLE_ADDRESS 0x200
