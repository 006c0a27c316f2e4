#include "host/export/assets.h"

#define ASSET(symbol, file)                                                                        \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #symbol "\n" #symbol ":\n"                                                   \
            ".incbin \"host/export/web/" file "\"\n"                                               \
            ".byte 0\n"                                                                            \
            ".popsection")

ASSET(flame_graph_css, "flame_graph.css");
ASSET(flame_graph_js, "flame_graph.js");
ASSET(report_html, "report.html");
ASSET(report_css, "report.css");
ASSET(report_model_js, "report_model.js");
ASSET(report_flame_js, "report_flame.js");
ASSET(report_code_js, "report_code.js");
ASSET(report_js, "report.js");
ASSET(mem_html, "mem.html");
ASSET(mem_js, "mem.js");
