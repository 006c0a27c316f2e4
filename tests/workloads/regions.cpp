// Scenes for stat --region. Run as `regions SCENE [NUMBER]`.

#include <pthread.h>
#include <sched.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <cstring>

// Functions whose instructions can be counted by eye.
asm(R"(
.macro function name
    .globl \name
    .type \name, @function
\name:
.endm

    .pushsection .text
    .balign 256 # all in one page, so that none of them faults

# 3 + 2n instructions, 1 + n branches. It starts with a push, and stores and loads once.
function spin
    push %rbx
1:  dec %rdi
    jnz 1b
    pop %rbx
    ret

# 1 + 2n. Its loop goes back to its first instruction.
function spin_at_entry
    dec %rdi
    jnz spin_at_entry
    ret

# n + 1 calls: 3 instructions in the last, 5 in each other.
function descend
    test %rdi, %rdi
    jz 1f
    dec %rdi
    call descend
1:  ret

# 5, and spin(10) twice: the second by a tail call.
function twice
    mov $10, %edi
    call spin
    nop
    mov $10, %edi
    jmp spin

# They jump to each other n times in all. Each call takes 3 instructions.
function ping
    dec %rdi
    js 1f
    jmp pong
1:  ret

function pong
    dec %rdi
    js 1f
    jmp ping
1:  ret

# 4, and the function that it is given.
function call_out
    .cfi_startproc
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call *%rdi
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc

# The parent runs 6 and spin(100); the child, from the fork on, 4 and spin(100).
function split
    mov $57, %eax
    syscall
    mov $100, %edi
    call spin
    nop
    ret

# 4 and spin(100), and the thread is gone.
function leave_thread
    mov $100, %edi
    call spin
    mov $60, %eax
    syscall

# 6 and spin(100), and the program that it is given takes over.
function become
    mov %rdi, %r8
    mov $100, %edi
    call spin
    mov %r8, %rdi
    mov $59, %eax
    syscall
    ud2

# kill(), and so 3 and a handler: it is given the process and the signal.
function send_signal
    mov $62, %eax
    syscall
    ret

# A handler: 3 and spin(10). It returns to 2 more, in the C library.
function handler
    mov $10, %edi
    call spin
    ret

    .popsection
)");

extern "C" {
void spin(long turns);
void spin_at_entry(long turns);
void descend(long depth);
void twice();
void ping(long jumps);
void call_out(void (*function)());
long split();
void leave_thread();
void become(const char *path, char **arguments, char **environment);
void send_signal(int process, int number);
void handler(int number);
}

namespace shapes
{
template <int TURNS> __attribute__((noipa)) void area()
{
    spin(TURNS);
}

__attribute__((noipa)) void scale(int turns)
{
    spin(turns);
}

__attribute__((noipa)) void scale(const char *text)
{
    spin(text[0]);
}
} // namespace shapes

static long number;
static sigjmp_buf place;
static ucontext_t home, away;

static void plain()
{
    for (int i = 0; i < 50; i++) {
        spin(1000);
        spin_at_entry(7);
        descend(20);
        twice();
        ping(9);
    }
    shapes::area<1>();
    shapes::area<2>();
    shapes::scale(1);
    shapes::scale("a");
}

static void throw_one()
{
    throw 1;
}

static void jump_back()
{
    siglongjmp(place, 1);
}

// `number` changes only what runs after the region has been left.
static void leave_early()
{
    for (int i = 0; i < 3; i++) {
        try {
            call_out(throw_one);
        } catch (int) {
            spin(number);
        }
    }
    for (volatile int i = 0; i < 3; i = i + 1) {
        if (!sigsetjmp(place, 0))
            call_out(jump_back);
        spin(number);
    }
}

static void *wander(void *)
{
    for (int i = 0; i < 20; i++) {
        cpu_set_t set;

        CPU_ZERO(&set);
        CPU_SET(i % 2, &set);
        sched_setaffinity(0, sizeof(set), &set);
        spin(number);
        descend(5);
        twice();
        ping(3);
    }
    leave_thread();
    return nullptr;
}

static void threads()
{
    pthread_t all[4];

    for (pthread_t &thread : all)
        pthread_create(&thread, nullptr, wander, nullptr);
    for (pthread_t thread : all)
        pthread_join(thread, nullptr);
}

static void processes(char *program)
{
    char scene[] = "idle";
    char *arguments[] = {program, scene, nullptr};

    if (!split())
        become(program, arguments, environ);
    wait(nullptr);
}

// The handler's stack lies above the calls that it interrupts.
static void catch_on_own_stack(int signal, void (*scene)())
{
    char room[1 << 16];
    stack_t stack = {room, 0, sizeof(room)};
    struct sigaction action = {};

    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(signal, &action, nullptr);
    scene();
}

static void signal_once()
{
    send_signal(getpid(), SIGUSR1);
}

static void signal_often()
{
    struct itimerval often = {{0, 1000}, {0, 1000}}, never = {};

    setitimer(ITIMER_REAL, &often, nullptr);
    for (long i = 0; i < number; i++) {
        descend(3);
        ping(2);
        spin_at_entry(2);
    }
    setitimer(ITIMER_REAL, &never, nullptr);
}

static void go_home()
{
    swapcontext(&away, &home);
}

static void visit()
{
    call_out(go_home);
}

static void switch_stacks()
{
    static char room[1 << 16];

    getcontext(&away);
    away.uc_stack = {room, 0, sizeof(room)};
    makecontext(&away, visit, 0);
    swapcontext(&home, &away);
    spin(10);
}

int main(int count, char **words)
{
    const char *scene = count > 1 ? words[1] : "";

    number = count > 2 ? strtol(words[2], nullptr, 10) : 1;
    if (!strcmp(scene, "plain"))
        plain();
    else if (!strcmp(scene, "early"))
        leave_early();
    else if (!strcmp(scene, "threads"))
        threads();
    else if (!strcmp(scene, "processes"))
        processes(words[0]);
    else if (!strcmp(scene, "signal"))
        catch_on_own_stack(SIGUSR1, signal_once);
    else if (!strcmp(scene, "signals"))
        catch_on_own_stack(SIGALRM, signal_often);
    else if (!strcmp(scene, "stacks"))
        switch_stacks();
    else
        spin(number);
    return 0;
}
