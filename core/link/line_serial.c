#include "core/link/line.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/link/screen.h"
#include "core/link/uart_search.h"
#include "drivers/ioapic.h"
#include "lib/format.h"

/* Up to this rate, a poll each millisecond keeps a FIFO of 16 bytes from running over. */
#define MAX_POLLED_BAUD 115200

#define BITS_PER_BYTE    10      /* with its start and stop bits */
#define POLLS_FOR_A_BYTE 1000000 /* of about 1 us */
#define TRIAL_LIMIT_NS   (5 * NS_PER_MS)

static struct line line;
static struct found_uart found;
static u64 baud; /* 0 where the firmware's setting stands and nothing says what it is */
static bool interrupts_work;

static size_t serial_read(u8 *out, size_t capacity)
{
    return uart_read(&found.uart, out, capacity);
}

/* The UART tells of room only once its FIFO is empty, and a later poll leaves the line idle. */
static size_t serial_write(struct bytes bytes, bool alone)
{
    u64 now = clock_now();
    size_t size = uart_write(&found.uart, bytes);
    u64 byte_ns = BITS_PER_BYTE * NS_PER_SECOND / (baud ? baud : DEFAULT_BAUD);

    (void)alone;
    if (size && !interrupts_work)
        line.room_at = now + clock_from_ns(size * byte_ns);
    else if (now >= line.room_at) /* the line is held up, and the usual polls will do */
        line.room_at = 0;
    return size;
}

/* The FIFO is empty, so asking to hear of room must interrupt at once. */
static bool interrupt_arrives(void)
{
    take_pending_interrupts();

    u64 before = service_cpu->interrupts;
    bool in_time = true;

    uart_arm_interrupt(&found.uart, true);
    for (u64 give_up = clock_after(TRIAL_LIMIT_NS); in_time && service_cpu->interrupts == before;) {
        in_time = clock_now() < give_up;
        take_pending_interrupts();
    }
    uart_disarm_interrupt(&found.uart);
    return service_cpu->interrupts != before;
}

/* A port's usual IRQ is only a guess, and an IOMMU that the firmware left on may block it. */
static bool try_interrupt(void)
{
    struct acpi_irq irq = acpi_machine.isa_irqs[found.description.isa_irq];

    /* The handler of VECTOR_WAKE quiets no device, so a level-triggered line would never stop. */
    if (!found.description.isa_irq || irq.level_triggered ||
        !ioapic_route(irq, IOAPIC_WAKE, service_cpu->apic_id))
        return false;
    if (interrupt_arrives())
        return true;
    ioapic_route(irq, IOAPIC_MASKED, 0);
    return false;
}

static bool serial_rest(bool has_output)
{
    if (!has_output)
        line.room_at = 0;
    if (interrupts_work) {
        uart_arm_interrupt(&found.uart, has_output);
        return false;
    }
    return (baud > MAX_POLLED_BAUD || found.uart.fifo_size == 1) && !service_cpu->runs_program;
}

static bool serial_is_drained(void)
{
    return uart_is_drained(&found.uart);
}

/* A port has the PC's clock. Any other UART's can be worked out from how the firmware set it. */
static u64 likely_clock(void)
{
    const struct uart_description *description = &found.description;
    u64 from_firmware = description->baud * uart_divisor(&found.uart) * UART_CLOCKS_PER_BIT;

    if (description->clock)
        return description->clock;
    return description->in_memory && from_firmware ? from_firmware : UART_PC_CLOCK;
}

static u16 choose_divisor(u64 asked)
{
    const struct uart_description *description = &found.description;

    baud = asked ? asked : description->baud;
    if (!baud && description->in_memory && !description->clock && uart_divisor(&found.uart))
        return uart_divisor(&found.uart);
    if (!baud)
        baud = DEFAULT_BAUD;
    return uart_divisor_for(likely_clock(), baud);
}

const struct line *serial_line_open(const struct link_setup_message *setup)
{
    char rate[sizeof("the firmware's rate")] = "the firmware's rate";

    if (!uart_search(setup, &found)) {
        screen_alarm("No UART answers. Enable one in the firmware, or name it with --uart.");
        return NULL;
    }

    u16 divisor = choose_divisor(setup->baud);
    if (!divisor) {
        screen_alarm("A UART clock of %lu Hz cannot make %lu baud. Give the real clock with "
                     "--uart-clock, or another --baud.",
                     likely_clock(), baud);
        return NULL;
    }
    uart_start(&found.uart, divisor);
    interrupts_work = try_interrupt();
    line = (struct line){
        .is_serial = true,
        .read = serial_read,
        .write = serial_write,
        .rest = serial_rest,
        .is_drained = serial_is_drained,
    };
    if (baud)
        format_text(rate, sizeof(rate), "%lu baud", baud);
    format_text(line.name, sizeof(line.name), "UART at %s 0x%lx (from %s), %s%s",
                found.description.in_memory ? "address" : "port", found.description.address,
                found.source, rate, interrupts_work ? "" : ", polled");
    return &line;
}

static bool say_byte(char byte)
{
    for (unsigned polls = 0; polls < POLLS_FOR_A_BYTE; polls++) {
        if (uart_write(&found.uart, (struct bytes){(const u8 *)&byte, 1}))
            return true;
    }
    return false;
}

static bool say_text(const char *text)
{
    for (; *text; text++) {
        if ((*text == '\n' && !say_byte('\r')) || !say_byte(*text))
            return false;
    }
    return true;
}

/* Until the line is open it searches each time, since the kernel's map changes during start-up. */
void serial_line_say(const struct link_setup_message *setup, const char *label, const char *text)
{
    if (!line.is_serial) {
        u16 divisor = uart_search(setup, &found) ? choose_divisor(setup->baud) : 0;

        if (!divisor)
            return;
        uart_start(&found.uart, divisor);
    }
    if (say_text(label) && say_text(text))
        say_text("\n");
}
