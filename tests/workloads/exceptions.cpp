/* Two threads that sort strings and throw through several frames, over and over. */
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

extern "C" __attribute__((noinline)) size_t descend(int depth, unsigned round)
{
    std::vector<std::string> words;

    for (unsigned i = 0; i < 60; i++)
        words.push_back(std::to_string((round + i) * 2654435761u));
    std::sort(words.begin(), words.end());
    if (depth == 0)
        throw std::runtime_error(words.front());
    return descend(depth - 1, round) + words.size();
}

extern "C" __attribute__((noinline)) void catch_all(unsigned rounds, unsigned long *sum)
{
    for (unsigned round = 0; round < rounds; round++) {
        try {
            descend(3, round);
        } catch (const std::exception &error) {
            *sum += std::stoul(error.what());
        }
    }
}

int main(int, char **argv)
{
    unsigned rounds = std::atoi(argv[1]);
    unsigned long sums[2] = {};
    std::thread other(catch_all, rounds, &sums[1]);

    catch_all(rounds / 2, &sums[0]);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    other.join();
    std::printf("%lu %lu\n", sums[0], sums[1]);
}
