/* The files of host/export/web/, built into the command. */
#pragma once

extern const char flame_graph_css[], flame_graph_js[];
extern const char report_html[], report_css[], report_model_js[], report_flame_js[], report_js[];
extern const char report_code_js[];
extern const char mem_html[], mem_js[];
