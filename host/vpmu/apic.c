#include "host/vpmu/apic.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/ibs/northbridge.h"
#include "host/vpmu/options.h"
#include "host/vpmu/qemu/hooks.h"
#include "host/vpmu/registers.h"
#include "host/vpmu/report.h"

/* In xAPIC mode a register is at 16 times its index; in x2APIC mode at MSR 0x800 plus it. */
enum apic_register {
    APIC_ID = 0x02,
    APIC_VERSION = 0x03,
    APIC_SPURIOUS = 0x0f,
    APIC_LVTPC = 0x34,
    APIC_EXTENDED_FEATURES = 0x40,
    APIC_EXTENDED_LVT = 0x50,
};

enum {
    REGISTER_STRIDE = 16,
    X2APIC_MSRS = 0x800,
    QEMU_APIC_VERSION = 0x50014,
};

#define XAPIC_ID           BITS(31, 24)
#define HAS_EXTENDED_SPACE BIT(31)
#define SOFTWARE_ENABLED   BIT(8)
#define FEATURES_LVT_COUNT BITS(23, 16)
#define LVT_MESSAGE        BITS(10, 0) /* vector and delivery mode, laid out as in an MSI */
#define LVT_DELIVERY_BUSY  BIT(12)
#define LVT_MASKED         BIT(16)
#define MSI_DESTINATION    BITS(19, 12)

static bool in_x2apic_mode(void)
{
    u64 id;

    return qemu.read_x2apic && qemu.read_x2apic(APIC_ID, &id) == 0;
}

static u64 read_apic(enum apic_register index)
{
    u64 value;

    if (qemu.read_x2apic && qemu.read_x2apic((int)index, &value) == 0)
        return value;
    return read_physical(APIC_PAGE + index * REGISTER_STRIDE, sizeof(u32));
}

static void write_apic(enum apic_register index, u64 value)
{
    if (in_x2apic_mode())
        qemu.write_x2apic((int)index, value);
    else
        write_physical(APIC_PAGE + index * REGISTER_STRIDE, sizeof(u32), value);
}

static u64 own_id(void)
{
    return in_x2apic_mode() ? read_apic(APIC_ID) : field_of(read_apic(APIC_ID), XAPIC_ID);
}

static u64 ibs_entry(const struct cpu *cpu)
{
    u32 control = northbridge_ibs_control();

    return control & LVT_OFFSET_VALID ? cpu->apic.extended_lvt[field_of(control, LVT_OFFSET)]
                                      : LVT_MASKED;
}

static void send_to_self(u64 message)
{
    write_physical(APIC_PAGE | as_field(own_id(), MSI_DESTINATION), sizeof(u32), message);
}

void apic_send_vector(u8 vector)
{
    send_to_self(vector);
}

/* An interrupt that meets a masked entry is lost, not held. */
static bool send(struct cpu *cpu, enum interrupt_source source)
{
    u64 lvt = source == SOURCE_PMI ? read_apic(APIC_LVTPC) : ibs_entry(cpu);

    cpu->apic.is_skidding[source] = false;
    if (lvt & LVT_MASKED || !(read_apic(APIC_SPURIOUS) & SOFTWARE_ENABLED))
        return false;
    if (options.profile.vendor == VENDOR_INTEL)
        write_apic(APIC_LVTPC, lvt | LVT_MASKED);
    send_to_self(lvt & LVT_MESSAGE);
    return true;
}

void apic_raise(struct cpu *cpu, enum interrupt_source source)
{
    if (cpu->apic.is_skidding[source])
        return;
    cpu->apic.is_skidding[source] = true;
    cpu->apic.lands_at[source] = cpu_now(cpu) + options.profile.skid;
    cpu_wake_at(cpu, cpu->apic.lands_at[source]);
}

bool apic_send_due(struct cpu *cpu)
{
    bool sent = false;

    for (enum interrupt_source source = 0; source < SOURCE_END; source++) {
        if (!cpu->apic.is_skidding[source])
            continue;
        if (cpu_now(cpu) >= cpu->apic.lands_at[source])
            sent |= send(cpu, source);
        else
            cpu_wake_at(cpu, cpu->apic.lands_at[source]);
    }
    return sent;
}

void apic_send_all(struct cpu *cpu)
{
    for (enum interrupt_source source = 0; source < SOURCE_END; source++)
        if (cpu->apic.is_skidding[source])
            send(cpu, source);
}

void apic_reset(struct apic *apic)
{
    for (size_t i = 0; i < EXTENDED_LVT_COUNT; i++)
        apic->extended_lvt[i] = LVT_MASKED;
}

static bool has_x2apic(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return in_x2apic_mode();
}

static bool has_extended_x2apic(const struct cpu *cpu, u32 index)
{
    return options.profile.vendor == VENDOR_AMD && has_x2apic(cpu, index);
}

static u64 read_version(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return QEMU_APIC_VERSION | bits_if(options.profile.vendor == VENDOR_AMD, HAS_EXTENDED_SPACE);
}

static u64 read_features(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return as_field(EXTENDED_LVT_COUNT, FEATURES_LVT_COUNT);
}

static u64 read_extended_lvt(struct cpu *cpu, u32 index)
{
    return cpu->apic.extended_lvt[index];
}

static refusal write_extended_lvt(struct cpu *cpu, u32 index, u64 value)
{
    if (value & ~(LVT_MESSAGE | LVT_DELIVERY_BUSY | LVT_MASKED))
        return SETS_RESERVED_BITS;
    cpu->apic.extended_lvt[index] = (u32)(value & ~LVT_DELIVERY_BUSY);
    return NULL;
}

const struct register_range apic_registers[] = {
    {"the APIC version", X2APIC_MSRS + APIC_VERSION, 1, has_x2apic, read_version, NULL},
    {"the extended APIC features", X2APIC_MSRS + APIC_EXTENDED_FEATURES, 1, has_extended_x2apic,
     read_features, NULL},
    {"an extended LVT entry", X2APIC_MSRS + APIC_EXTENDED_LVT, EXTENDED_LVT_COUNT,
     has_extended_x2apic, read_extended_lvt, write_extended_lvt},
    {0},
};

static u64 read_mapped(void *data, u64 offset, unsigned size)
{
    const struct register_range *range = data;
    struct cpu *cpu = cpu_of(qemu_running_cpu());

    (void)size;
    return cpu && !in_x2apic_mode() ? range->read(cpu, (u32)offset / REGISTER_STRIDE) : 0;
}

static refusal try_write_mapped(struct cpu *cpu, const struct register_range *range, u64 offset,
                                u64 value, unsigned size)
{
    if (in_x2apic_mode())
        return "the APIC's page is dead in x2APIC mode";
    if (size != sizeof(u32) || offset % REGISTER_STRIDE)
        return "it is not an aligned 32-bit write";
    if (!range->write)
        return "the register is read-only";
    return range->write(cpu, (u32)offset / REGISTER_STRIDE, value);
}

static void write_mapped(void *data, u64 offset, u64 value, unsigned size)
{
    const struct register_range *range = data;
    struct cpu *cpu = cpu_of(qemu_running_cpu());
    refusal why = cpu ? try_write_mapped(cpu, range, offset, value, size) : NULL;

    if (why)
        violation(cpu->index, "writing %#x to %s is ignored: %s", (u32)value, range->name, why);
}

void apic_add_extended_registers(void)
{
    for (const struct register_range *range = apic_registers; range->name; range++)
        qemu_overlay_registers(APIC_PAGE + (range->first - X2APIC_MSRS) * REGISTER_STRIDE,
                               range->count * REGISTER_STRIDE, read_mapped, write_mapped,
                               (void *)range);
}
