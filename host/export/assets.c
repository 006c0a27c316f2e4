#include "host/export/assets.h"

#define ASSET(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #symbol "\n" #symbol ":\n"                                                   \
            ".incbin \"host/export/web/" file "\"\n"                                               \
            ".byte 0\n"                                                                            \
            ".popsection")

ASSET(flame_graph_css, "flame_graph.css");
ASSET(flame_graph_js, "flame_graph.js");
