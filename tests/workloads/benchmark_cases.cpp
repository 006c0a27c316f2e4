// Three cases of Google Benchmark, which differ only in how many NOPs a turn has.

#if __has_include(<benchmark/benchmark.h>)
#include <benchmark/benchmark.h>

static void BM_nothing(benchmark::State &state)
{
    for (auto _ : state)
        asm volatile("");
}
BENCHMARK(BM_nothing)->Iterations(1000);

template <int NOPS> void BM_nops(benchmark::State &state)
{
    for (auto _ : state)
        asm volatile(".rept %c0\nnop\n.endr" : : "i"(NOPS));
}
BENCHMARK_TEMPLATE(BM_nops, 100)->Iterations(1000);
BENCHMARK_TEMPLATE(BM_nops, 300)->Iterations(1000);

BENCHMARK_MAIN();
#endif
