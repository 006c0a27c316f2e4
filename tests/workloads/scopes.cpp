// Inlined functions that only their scopes tell apart. g++ gives none of them a linkage name.
static volatile long sink;

#define INLINE __attribute__((always_inline))

namespace
{
struct Red {
    INLINE static void fill(long count)
    {
        for (long i = 0; i < count; i++)
            sink = sink + i;
    }
};

struct Blue {
    INLINE static void fill(long count)
    {
        for (long i = 0; i < count; i++)
            sink = sink ^ i;
    }
};
} // namespace

namespace canvas
{
template <class T> INLINE static inline void blend(T amount)
{
    sink = sink * amount;
}

__attribute__((noinline)) void paint(long count)
{
    auto first = [](long amount) INLINE { sink = sink - amount; };
    auto second = [](long amount) INLINE { sink = sink | amount; };

    first(count);
    second(count);
}
} // namespace canvas

void (*volatile kept_out_of_line)(long) = canvas::blend<long>;

int main(int count, char **)
{
    Red::fill(count);
    Blue::fill(count);
    canvas::paint(count);
    canvas::blend<long>(count);
}
