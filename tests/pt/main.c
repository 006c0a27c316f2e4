/* Judges the PT in a trace. Prints the verdict's numbers, and exits with 1 if there is a fault. */
#include <inttypes.h>
#include <stdio.h>

#include "host/trace/pt/chunks.h"
#include "tests/pt/judge.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;

    struct trace *trace = trace_open(argv[1]);
    struct verdict verdict = {0};

    if (trace_has_pt(trace) && pt_has_branches(trace))
        verdict = judge_pt(trace);
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", verdict.chunks, verdict.chunks_by_shortcut,
           verdict.instructions);
    trace_close(trace);
    return verdict.disagreements > 0;
}
