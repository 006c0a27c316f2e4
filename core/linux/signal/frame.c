#include "core/linux/signal/frame.h"

#include <asm/sigcontext.h>
#include <asm/ucontext.h>

#include "arch/paging.h"
#include "core/linux/signal/delivery.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define RED_ZONE    128
#define FXSAVE_ONLY 0x3 /* x87 and SSE: what a frame without XSAVE's marks holds */
#define RESTORED_FLAGS                                                                             \
    (FLAGS_ARITHMETIC | FLAGS_TRAP | FLAGS_DIRECTION | FLAGS_RESUME | FLAGS_ALIGN_CHECK)

/* Applies `copy` to each register that a trap frame and a sigcontext share. */
#define FOR_EACH_REGISTER(copy)                                                                    \
    copy(rax), copy(rbx), copy(rcx), copy(rdx), copy(rsi), copy(rdi), copy(rbp), copy(rsp),        \
        copy(r8), copy(r9), copy(r10), copy(r11), copy(r12), copy(r13), copy(r14), copy(r15),      \
        copy(rip)

struct signal_frame {
    u64 return_address;
    struct ucontext context;
    siginfo_t info;
};

static size_t fpu_area_size(void)
{
    return fpu_state_size() + (fpu_components() ? FP_XSTATE_MAGIC2_SIZE : 0);
}

size_t signal_frame_size(void)
{
    return align_up(sizeof(struct signal_frame) + fpu_area_size() + _Alignof(struct fpu_state) + 16,
                    16);
}

static bool is_on_signal_stack(u64 sp)
{
    const stack_t *stack = &this_task()->signal_stack;

    return sp > (u64)stack->ss_sp && sp - (u64)stack->ss_sp <= stack->ss_size;
}

static void describe_signal_stack(u64 sp, stack_t *to)
{
    const stack_t *stack = &this_task()->signal_stack;

    memset(to, 0, sizeof(*to));
    to->ss_sp = stack->ss_sp;
    to->ss_size = stack->ss_size;
    if (!stack->ss_size)
        to->ss_flags = SS_DISABLE;
    else if (is_on_signal_stack(sp))
        to->ss_flags = SS_ONSTACK;
}

static bool push_fpu(u64 address)
{
    struct fpu_state state = {0};

    fpu_save(&state);
    if (fpu_components()) {
        struct _fpx_sw_bytes marks = {
            .magic1 = FP_XSTATE_MAGIC1,
            .extended_size = (u32)fpu_area_size(),
            .xfeatures = fpu_components(),
            .xstate_size = (u32)fpu_state_size(),
        };

        memcpy(state.for_software, &marks, sizeof(marks));
        memcpy((u8 *)&state + fpu_state_size(), &(u32){FP_XSTATE_MAGIC2}, FP_XSTATE_MAGIC2_SIZE);
    }
    return copy_to_user(address, &state, fpu_area_size());
}

static bool pop_fpu(u64 address)
{
    struct fpu_state state = {.components = FXSAVE_ONLY};

    if (!address) {
        fpu_reset();
        return true;
    }
    if (!copy_from_user(&state, address, offsetof(struct fpu_state, components)))
        return false;
    if (((struct _fpx_sw_bytes *)state.for_software)->magic1 == FP_XSTATE_MAGIC1 &&
        !copy_from_user(&state, address, fpu_state_size()))
        return false;
    fpu_sanitize(&state);
    fpu_load(&state);
    return true;
}

static void save_registers(struct sigcontext *saved, const struct trap_frame *frame,
                           const siginfo_t *info)
{
#define SAVE(name) saved->name = frame->name
    FOR_EACH_REGISTER(SAVE);
    saved->eflags = frame->rflags;
    saved->cs = SELECTOR_USER_CODE;
    saved->ss = SELECTOR_USER_DATA;
    if (frame->vector < VECTOR_FIRST_INTERRUPT && info->si_code > 0) {
        saved->trapno = frame->vector;
        saved->err = frame->error;
        saved->cr2 = (u64)info->si_addr;
    }
}

bool signal_frame_push(struct trap_frame *frame, const siginfo_t *info,
                       const struct signal_action *action, u64 old_mask)
{
    const stack_t *stack = &this_task()->signal_stack;
    bool switches = action->flags & SA_ONSTACK && stack->ss_size && !is_on_signal_stack(frame->rsp);
    u64 top = switches ? (u64)stack->ss_sp + stack->ss_size : frame->rsp - RED_ZONE;
    u64 fpu = align_down(top - fpu_area_size(), _Alignof(struct fpu_state));
    u64 sp = align_down(fpu - sizeof(struct signal_frame), 16) - sizeof(u64); /* as after a call */
    struct signal_frame saved;

    if (action->handler >= USER_END ||
        ((switches || is_on_signal_stack(frame->rsp)) && !is_on_signal_stack(sp)))
        return false;
    memset(&saved, 0, sizeof(saved));
    saved.return_address = action->restorer;
    saved.info = *info;
    saved.context.uc_flags = UC_SIGCONTEXT_SS | (fpu_components() ? UC_FP_XSTATE : 0);
    saved.context.uc_sigmask = old_mask;
    saved.context.uc_mcontext.fpstate = (struct _fpstate *)fpu;
    describe_signal_stack(frame->rsp, &saved.context.uc_stack);
    save_registers(&saved.context.uc_mcontext, frame, info);
    if (!push_fpu(fpu) || !put_user(sp, &saved))
        return false;

    fpu_reset();
    frame->rdi = (u64)info->si_signo;
    frame->rsi = sp + offsetof(struct signal_frame, info);
    frame->rdx = sp + offsetof(struct signal_frame, context);
    frame->rax = 0;
    frame->rflags &= ~(FLAGS_TRAP | FLAGS_DIRECTION | FLAGS_RESUME);
    frame->rsp = sp;
    frame->rip = action->handler;
    return true;
}

static s64 set_signal_stack(stack_t stack, u64 sp)
{
    if (is_on_signal_stack(sp))
        return -EPERM;
    if (stack.ss_flags & ~(SS_DISABLE | SS_ONSTACK))
        return -EINVAL;
    if (!(stack.ss_flags & SS_DISABLE) && stack.ss_size < MINSIGSTKSZ)
        return -ENOMEM;
    this_task()->signal_stack = stack.ss_flags & SS_DISABLE ? (stack_t){0} : stack;
    return 0;
}

/* The frame is the program's to forge, so it gets no say in segments or privileged flags. */
SYSCALL(rt_sigreturn, void)
{
    struct trap_frame *frame = thread_frame(this_thread());
    struct ucontext context;
    const struct sigcontext *saved = &context.uc_mcontext;

    frame->vector = 0; /* the restored rax is no error code */
    if (!get_user(&context, frame->rsp) || saved->rip >= USER_END ||
        !pop_fpu((u64)saved->fpstate)) {
        siginfo_t info = signal_details(SIGSEGV, SI_KERNEL);

        signal_force(&info, "a broken signal frame");
        return 0;
    }
#define RESTORE(name) frame->name = saved->name
    FOR_EACH_REGISTER(RESTORE);
    frame->rflags = (frame->rflags & ~RESTORED_FLAGS) | (saved->eflags & RESTORED_FLAGS);
    signals_set_blocked(context.uc_sigmask);
    set_signal_stack(context.uc_stack, frame->rsp);
    return (s64)frame->rax;
}

SYSCALL(sigaltstack, u64 from, u64 to)
{
    u64 sp = thread_frame(this_thread())->rsp;
    stack_t old, new;

    describe_signal_stack(sp, &old);
    if (from && !get_user(&new, from))
        return -EFAULT;

    s64 error = from ? set_signal_stack(new, sp) : 0;
    return error || !to || put_user(to, &old) ? error : -EFAULT;
}
