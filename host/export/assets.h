/* The files of host/export/web/, built into the command. */
#pragma once

extern const char flame_graph_css[], flame_graph_js[];
