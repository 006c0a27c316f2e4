// Replaces operator new with one that never calls malloc.
#include <cstddef>
#include <initializer_list>

alignas(16) static char arena[1 << 16];
static std::size_t used;

[[gnu::noipa]] void *operator new[](std::size_t size)
{
    used += size;
    return arena + used - size;
}

[[gnu::noipa]] void operator delete[](void *) noexcept
{
}

[[gnu::noipa]] static void work_on(volatile long *numbers)
{
    for (int turn = 0; turn < 50000; turn++)
        numbers[turn % 8] = turn;
}

[[gnu::noipa]] static long *make_first()
{
    return new long[8];
}

[[gnu::noipa]] static long *make_second()
{
    return new long[16];
}

int main()
{
    for (auto make : {make_first, make_second}) {
        long *numbers = make();

        work_on(numbers);
        delete[] numbers;
    }
}
