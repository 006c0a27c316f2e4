/*
 * Decodes raw PT with libipt alone. Arguments: the trace, and the bare guest's image.
 * Prints "ADDRESS TIME" for each instruction, "event NAME" for some events, and "error TEXT".
 */
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    IMAGE_ADDRESS = 0x100000,
    IMAGE_SIZE = 0x10000,
};

static uint8_t trace[1 << 24];

static int print_events(struct pt_insn_decoder *decoder, int status)
{
    struct pt_event event;

    while (status >= 0 && status & pts_event_pending) {
        status = pt_insn_event(decoder, &event, sizeof(event));
        if (status >= 0 && event.type == ptev_overflow)
            puts("event overflow");
        if (status >= 0 && event.type == ptev_stop)
            puts("event stop");
        if (status >= 0 && event.type == ptev_paging)
            printf("event cr3=%#" PRIx64 "\n", event.variant.paging.cr3);
    }
    return status;
}

static int print_instructions(struct pt_insn_decoder *decoder, int status)
{
    while ((status = print_events(decoder, status)) >= 0 && !(status & pts_eos)) {
        struct pt_insn instruction = {0};
        uint64_t time = 0;

        status = pt_insn_next(decoder, &instruction, sizeof(instruction));
        pt_insn_time(decoder, &time, NULL, NULL);
        if (status >= 0)
            printf("%" PRIu64 " %" PRIu64 "\n", instruction.ip, time);
    }
    return status;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    struct pt_config config;
    int status;

    if (!file)
        return 1;
    pt_config_init(&config);
    config.begin = trace;
    config.end = trace + fread(trace, 1, sizeof(trace), file);
    config.cpuid_0x15_eax = 2;
    config.cpuid_0x15_ebx = 200;
    config.nom_freq = 25;
    config.mtc_freq = 3;
    fclose(file);

    struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);

    pt_image_add_file(pt_insn_get_image(decoder), argv[2], 0, IMAGE_SIZE, NULL, IMAGE_ADDRESS);
    status = print_instructions(decoder, pt_insn_sync_forward(decoder));
    if (status < 0 && status != -pte_eos)
        printf("error %s\n", pt_errstr(pt_errcode(status)));
    pt_insn_free_decoder(decoder);
    return 0;
}
