#include "host/export/mem_html.h"

#include "host/export/assets.h"
#include "host/export/export.h"

void mem_write_html(FILE *out, const struct mem_view *view)
{
    html_begin(out, trace_command(view->analysis->trace));
    fprintf(out, "%s<script id=\"data\" type=\"application/json\">", mem_html);
    mem_print_json(&(struct json){.out = out, .compact = true}, view);
    fprintf(out, "</script>\n<script type=\"module\">\n%s</script>\n</body>\n</html>\n", mem_js);
}
