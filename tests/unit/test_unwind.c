/* Single-steps this process, and at each instruction compares our walk with backtrace(). */

#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <zlib.h>

#include <cmocka.h>

#include "lib/unwind/lookup.h"
#include "tests/unit/own_code.h"

#define CAPACITY  512
#define TRAP_FLAG 0x100
#define NOINLINE  __attribute__((noinline))

static struct {
    size_t steps, whole, compared, equal, whole_but_wrong;
} tally;

static u64 frames[CAPACITY];
static volatile int sink;

static struct unwinder *unwinder_at(const ucontext_t *context)
{
    static const int order[UNWIND_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    static u64 registers[UNWIND_REGISTER_COUNT];
    struct unwinder *unwinder = own_unwinder();

    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers[i] = (u64)context->uc_mcontext.gregs[order[i]];
    unwinder->registers = registers;
    unwinder->ip = (u64)context->uc_mcontext.gregs[REG_RIP];
    unwinder->sp = registers[UNWIND_RSP];
    return unwinder;
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    static void *expected[CAPACITY];
    struct unwinder *unwinder = unwinder_at(context);
    size_t depth = unwind_auto(unwinder, frames, CAPACITY);
    size_t count = (size_t)backtrace(expected, CAPACITY), first = 0;

    while (first < count && (u64)expected[first] != unwinder->ip)
        first++;
    tally.steps++;
    tally.whole += unwinder->end == STACK_WHOLE;
    if (count - first > 1) { /* it stops at code with no rule */
        bool is_equal =
            depth == count - first && memcmp(frames, expected + first, depth * sizeof(u64)) == 0;

        tally.compared++;
        tally.equal += is_equal;
        tally.whole_but_wrong += !is_equal && unwinder->end == STACK_WHOLE;
    }
}

/* The kernel does the pushing, so that this function's own rules stay true. */
static void on_toggle(int signal, siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= TRAP_FLAG;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};

    assert_int_equal(sigaction(signal, &action, NULL), 0);
}

static void step_through(void (*function)(void))
{
    void *warm_up;

    own_unwinder();
    backtrace(&warm_up, 1);
    memset(&tally, 0, sizeof(tally));
    handle(SIGTRAP, on_step, 0);
    handle(SIGUSR1, on_toggle, 0);
    raise(SIGUSR1);
    function();
    raise(SIGUSR1);
}

static void expect_all_whole_and_equal(void)
{
    assert_true(tally.compared > 50);
    assert_int_equal(tally.whole, tally.steps);
    assert_int_equal(tally.equal, tally.compared);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void sort_and_bind(void)
{
    int numbers[] = {3, 1, 2};

    qsort(numbers, ARRAY_SIZE(numbers), sizeof(int), compare);
    sink = (int)erand48((unsigned short[]){1, 2, 3}); /* the first call, so through the resolver */
}

static void test_callbacks_plt_and_lazy_binding_match_backtrace(void **state)
{
    step_through(sort_and_bind);
    expect_all_whole_and_equal();
}

static NOINLINE void realign(void)
{
    _Alignas(64) volatile u8 aligned[64];
    volatile u8 *variable = __builtin_alloca((size_t)sink % 8 + 1);

    aligned[0] = variable[0] = 1;
    sink = aligned[0];
}

static void test_realigned_stack_matches_backtrace(void **state)
{
    step_through(realign);
    expect_all_whole_and_equal();
}

/* Hand-written code in the manner of OpenSSL's, and of GMP's, which has no rules at all. */
void with_odd_bases(void);
void based_on_rbx(void);
void with_fixed_frame(void);
void without_rules(void);
__asm__(".text\n"
        "helper: .cfi_startproc; ret; .cfi_endproc\n"
        "with_odd_bases: .cfi_startproc\n"
        "    mov %rsp, %rax; .cfi_def_cfa_register rax\n"
        "    sub $256, %rsp; and $-64, %rsp; mov $3, %r9d; mov %rax, 40(%rsp)\n"
        /* *(rsp + 40) + 8 */
        "    .cfi_escape 0x0f, 5, 0x77, 40, 0x06, 0x23, 8\n"
        "    call helper\n"
        /* *(rsp + 16 + r9 * 8) + 8 */
        "    .cfi_escape 0x0f, 10, 0x77, 16, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8\n"
        "    call helper\n"
        "    mov 40(%rsp), %rsp; .cfi_def_cfa rsp, 8\n"
        "    ret; .cfi_endproc\n"
        /* As the lazy resolver does, but it calls a function that has another use for rbx. */
        "spoiler: .cfi_startproc\n"
        "    push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "    mov $1, %ebx; call helper\n"
        "    pop %rbx; .cfi_def_cfa_offset 8; .cfi_restore rbx\n"
        "    ret; .cfi_endproc\n"
        "based_on_rbx: .cfi_startproc\n"
        "    push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "    mov %rsp, %rbx; .cfi_def_cfa_register rbx\n"
        "    and $-64, %rsp; call spoiler\n"
        "    mov %rbx, %rsp; .cfi_def_cfa_register rsp\n"
        "    pop %rbx; .cfi_def_cfa_offset 8; .cfi_restore rbx\n"
        "    ret; .cfi_endproc\n"
        /* A fixed frame that saves rbp far from its return address, and overwrites it. */
        "with_fixed_frame: .cfi_startproc\n"
        "    sub $72, %rsp; .cfi_def_cfa_offset 80\n"
        "    mov %rbp, (%rsp); .cfi_offset rbp, -80\n"
        "    mov $1, %ebp; call helper\n"
        "    mov (%rsp), %rbp; .cfi_restore rbp\n"
        "    add $72, %rsp; .cfi_def_cfa_offset 8\n"
        "    ret; .cfi_endproc\n"
        "without_rules:\n"
        "    push %rbx; push %rbp; push %r12; mov $7, %ebp; nop; pop %r12; pop %rbp; pop %rbx\n"
        "    ret\n");

static void test_any_base_and_dereferencing_forms_match_backtrace(void **state)
{
    step_through(with_odd_bases);
    expect_all_whole_and_equal();
}

static void test_frame_based_on_rbx_matches_backtrace(void **state)
{
    step_through(based_on_rbx);
    expect_all_whole_and_equal();
}

static NOINLINE void call_under(size_t size)
{
    volatile u8 *room = __builtin_alloca(size);

    with_fixed_frame();
    *room = 0;
}

static void call_at_each_offset(void)
{
    for (size_t size = 16; size <= UNWIND_PAGE_SIZE; size += 16)
        call_under(size);
}

static void test_frames_that_straddle_pages_match_backtrace(void **state)
{
    step_through(call_at_each_offset);
    expect_all_whole_and_equal();
}

static void test_assembly_without_rules_is_whole(void **state)
{
    step_through(without_rules);
    expect_all_whole_and_equal();
    assert_int_equal(tally.steps - tally.compared, 9);
}

static z_stream stream;

static void compress_a_word(void)
{
    sink = deflate(&stream, Z_FINISH);
}

/* To the walker, zlib is then generated code, and of the worst kind: it keeps no frame pointers. */
static void test_code_with_no_table_is_whole_only_where_it_is_right(void **state)
{
    struct unwind_code *code = (struct unwind_code *)own_unwinder()->code;
    struct unwind_mapping *zlib = (struct unwind_mapping *)unwind_mapping_at(code, (u64)deflate);
    const struct unwind_table *table = zlib->table;
    static u8 word[] = "abracadabra", packed[64];

    assert_int_equal(deflateInit(&stream, Z_BEST_SPEED), Z_OK);
    stream.next_in = word;
    stream.avail_in = sizeof(word);
    stream.next_out = packed;
    stream.avail_out = sizeof(packed);
    zlib->table = NULL;
    code->generation++;
    step_through(compress_a_word);
    deflateEnd(&stream);
    zlib->table = table;
    code->generation++;
    print_message("%zu steps: %zu right, %zu whole\n", tally.steps, tally.equal, tally.whole);
    assert_int_equal(tally.whole_but_wrong, 0);
    assert_true(tally.whole > tally.steps / 4);
}

static ucontext_t here;

static NOINLINE size_t walk_from_here(unwind_walk *walk, size_t capacity, void **expected)
{
    getcontext(&here);
    backtrace(expected, CAPACITY);

    size_t depth = walk(unwinder_at(&here), frames, capacity);

    sink++;
    return depth;
}

/* The sanitizer's wrapper may come first in `expected`, and our leaf is at another call. */
static void expect_callers(size_t depth, void *const *expected)
{
    size_t first = (u64)expected[1] == frames[1] ? 1 : 2;

    for (size_t i = 1; i < depth; i++)
        assert_int_equal(frames[i] & ~FRAME_IS_EXACT, (u64)expected[first + i - 1]);
}

static NOINLINE size_t nest(int levels, unwind_walk *walk, size_t capacity)
{
    static void *expected[CAPACITY];
    volatile char *room = __builtin_alloca((size_t)levels * 16 % 1000 + 1);
    size_t depth;

    if (levels) {
        depth = nest(levels - 1, walk, capacity);
    } else {
        depth = walk_from_here(walk, capacity, expected);
        expect_callers(MIN(depth, 200), expected);
    }
    *room = 0;
    return depth;
}

static void test_each_mode_follows_200_frames_over_many_pages(void **state)
{
    assert_true(nest(200, unwind_by_frame_pointers, CAPACITY) > 200);
    assert_true(nest(200, unwind_by_tables, CAPACITY) > 200);
    assert_int_equal(own_unwinder()->end, STACK_WHOLE);
}

static void test_stack_longer_than_the_limit_is_cut(void **state)
{
    size_t depth = nest(200, unwind_auto, CAPACITY);

    assert_int_equal(nest(200, unwind_auto, depth), depth);
    assert_int_equal(own_unwinder()->end, STACK_WHOLE);
    for (size_t limit = 1; limit < 40; limit++) {
        assert_int_equal(nest(200, unwind_auto, limit), limit);
        assert_int_equal(own_unwinder()->end, STACK_CUT);
        assert_int_equal(nest(200, unwind_by_frame_pointers, limit), limit);
        assert_int_equal(own_unwinder()->end, STACK_CUT);
    }
}

static void walk_in_handler(int signal, siginfo_t *info, void *context)
{
    static void *expected[CAPACITY];

    expect_callers(walk_from_here(unwind_by_tables, CAPACITY, expected), expected);
}

static void test_signal_on_an_alternate_stack_is_whole(void **state)
{
    static char room[256 * KIB];
    stack_t before;

    assert_int_equal(sigaltstack(&(stack_t){room, 0, sizeof(room)}, &before), 0);
    handle(SIGUSR2, walk_in_handler, SA_ONSTACK);
    own_unwinder()->end = STACK_NOT_WALKED;
    raise(SIGUSR2);
    assert_int_equal(own_unwinder()->end, STACK_WHOLE);
    sigaltstack(&before, NULL);
}

static void test_garbage_is_never_whole(void **state)
{
    static unwind_walk *const walks[] = {unwind_auto, unwind_by_tables, unwind_by_frame_pointers};
    static u64 heap[2048];
    size_t depth = nest(200, unwind_auto, CAPACITY);
    u64 addresses[CAPACITY];
    unsigned seed = 1;

    /* The worst garbage: real return addresses, _start's among them, and links to more of it. */
    memcpy(addresses, frames, sizeof(frames));
    for (size_t i = 0; i < ARRAY_SIZE(heap); i++)
        heap[i] = rand_r(&seed) % 3 ? addresses[depth - 1 - (size_t)rand_r(&seed) % 12]
                                    : (u64)&heap[(size_t)rand_r(&seed) % ARRAY_SIZE(heap)];
    for (size_t round = 0; round < 20000; round++) {
        for (size_t i = 0; i < NGREG; i++)
            here.uc_mcontext.gregs[i] = rand_r(&seed) % 8
                                            ? (greg_t)heap + rand_r(&seed) % (int)sizeof(heap)
                                            : (greg_t)((u64)rand_r(&seed) << rand_r(&seed) % 64);
        here.uc_mcontext.gregs[REG_RIP] = (greg_t)addresses[depth - 1 - round % 12];

        struct unwinder *unwinder = unwinder_at(&here);

        assert_in_range(walks[round / 12 % 3](unwinder, frames, 64), 1, 64);
        assert_int_not_equal(unwinder->end, STACK_WHOLE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_callbacks_plt_and_lazy_binding_match_backtrace),
        cmocka_unit_test(test_realigned_stack_matches_backtrace),
        cmocka_unit_test(test_any_base_and_dereferencing_forms_match_backtrace),
        cmocka_unit_test(test_frame_based_on_rbx_matches_backtrace),
        cmocka_unit_test(test_frames_that_straddle_pages_match_backtrace),
        cmocka_unit_test(test_assembly_without_rules_is_whole),
        cmocka_unit_test(test_code_with_no_table_is_whole_only_where_it_is_right),
        cmocka_unit_test(test_each_mode_follows_200_frames_over_many_pages),
        cmocka_unit_test(test_stack_longer_than_the_limit_is_cut),
        cmocka_unit_test(test_signal_on_an_alternate_stack_is_whole),
        cmocka_unit_test(test_garbage_is_never_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
