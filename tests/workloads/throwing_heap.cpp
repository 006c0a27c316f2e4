// Three threads allocate, and throw both out of operator new and past blocks that they own.
#include <atomic>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

constexpr int threads = 3, rounds = 20, length = 512;

static std::atomic<int> caught;
static volatile std::size_t impossible = std::size_t{1} << 60;

[[gnu::noipa]] static void work_on(volatile long *numbers)
{
    for (int turn = 0; turn < 10000; turn++)
        numbers[turn % length] = turn;
}

[[gnu::noipa]] static void with_vector()
{
    std::vector<long> numbers(length);

    work_on(numbers.data());
    throw std::runtime_error("past the vector");
}

[[gnu::noipa]] static void with_array()
{
    std::unique_ptr<long[]> numbers(new long[length + 1]);

    work_on(numbers.get());
    work_on(new long[impossible / sizeof(long)]);
}

static void run()
{
    for (int round = 0; round < rounds; round++) {
        for (auto step : {with_vector, with_array}) {
            try {
                step();
            } catch (const std::exception &) {
                caught++;
            }
        }
    }
}

int main()
{
    std::vector<std::thread> all;

    for (int i = 0; i < threads; i++)
        all.emplace_back(run);
    for (auto &thread : all)
        thread.join();
    std::printf("%d\n", caught.load());
}
