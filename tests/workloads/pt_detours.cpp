// Leaves functions by every way but a return. After each, it calls a marker from a known stack.
#include <csetjmp>
#include <csignal>
#include <stdexcept>

#define NOINLINE extern "C" __attribute__((noipa))
#define MARKER(name)                                                                               \
    NOINLINE void name()                                                                           \
    {                                                                                              \
        sink = sink + 1;                                                                           \
    }

static volatile long sink;
static jmp_buf buffer;
static sigjmp_buf signal_buffer;

MARKER(after_longjmp)
MARKER(after_catch)
MARKER(in_cleanup)
MARKER(in_handler)
MARKER(after_signal)
MARKER(after_siglongjmp)
MARKER(tail_called)
MARKER(after_round)

// The outermost call catches, so the innermost activation of this function is the wrong one.
NOINLINE void jumper(int depth)
{
    if (depth == 5 && setjmp(buffer)) // NOLINT(cert-err52-cpp)
        after_longjmp();
    else if (depth)
        jumper(depth - 1);
    else
        longjmp(buffer, 1); // NOLINT(cert-err52-cpp)
    sink = sink + 1;
}

struct Guard {
    ~Guard()
    {
        in_cleanup();
    }
};

NOINLINE void thrower(int depth)
{
    Guard guard;

    if (!depth)
        throw std::runtime_error("out");
    thrower(depth - 1);
}

NOINLINE void catcher()
{
    try {
        thrower(2);
    } catch (const std::exception &) {
        sink = sink + 1;
    }
    after_catch();
    sink = sink + 1;
}

NOINLINE void handler(int number)
{
    in_handler();
    if (number == SIGSEGV)
        siglongjmp(signal_buffer, 1);
}

NOINLINE void faulter()
{
    *reinterpret_cast<volatile int *>(8) = 0;
}

NOINLINE void signaller()
{
    raise(SIGUSR1);
    after_signal();
    if (!sigsetjmp(signal_buffer, 1))
        faulter();
    after_siglongjmp();
    sink = sink + 1;
}

NOINLINE void tail_caller()
{
    tail_called();
}

int main()
{
    signal(SIGUSR1, handler);
    signal(SIGSEGV, handler);
    for (int round = 0; round < 20; round++) {
        jumper(5);
        catcher();
        signaller();
        tail_caller();
        after_round();
    }
}
