// Throws, catches and throws again, for ever, through destructors and in a thread.
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

static volatile long sink;

extern "C" __attribute__((noinline)) void checkpoint()
{
    sink = sink + 1;
}

struct Guard {
    std::string name = std::string(40, 'x');
    ~Guard()
    {
        checkpoint();
    }
};

__attribute__((noinline)) static void descend(int levels)
{
    Guard guard;

    if (!levels)
        throw std::runtime_error(guard.name);
    if (sink >= 0)
        descend(levels - 1);
}

__attribute__((noinline)) static void rethrow()
{
    try {
        descend(1);
    } catch (const std::exception &) {
        checkpoint();
        throw;
    }
}

static void fill()
{
    std::map<std::string, long> numbers;

    for (int i = 0; i < 4; i++)
        numbers[std::to_string(sink + i)] = i;
}

static void play(const std::function<void()> &scene)
{
    checkpoint();
    try {
        scene();
    } catch (...) {
        sink = sink + 1;
    }
}

int main()
{
    for (;;) {
        play(fill);
        play(rethrow);
        std::thread([] { play([] { descend(0); }); }).join();
    }
}
