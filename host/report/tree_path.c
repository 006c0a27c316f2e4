#include "host/report/tree_path.h"

#include <stdlib.h>

struct tree_path tree_path_new(size_t label_count, bool folds)
{
    return (struct tree_path){.holds = folds ? xcalloc(label_count, sizeof(bool)) : NULL};
}

void tree_path_release(struct tree_path *path)
{
    free(path->steps.items);
    free(path->holds);
}

void tree_path_clear(struct tree_path *path)
{
    for (size_t i = 0; path->holds && i < path->steps.count; i++)
        path->holds[path->steps.items[i].label] = false;
    path->steps.count = 0;
}

static bool fold_back_to(struct tree_path *path, u32 label)
{
    for (size_t count = path->steps.count; count; count--) {
        struct path_step *step = &path->steps.items[count - 1];

        if (step->label == label) {
            step->is_folded = true;
            path->steps.count = count;
            return true;
        }
        if (!step->is_repeat)
            break;
    }
    return false;
}

void tree_path_extend(struct tree_path *path, u32 label)
{
    bool is_repeat = path->holds && path->holds[label];

    if (is_repeat && fold_back_to(path, label))
        return;
    if (path->holds)
        path->holds[label] = true;
    *array_push(&path->steps) = (struct path_step){.label = label, .is_repeat = is_repeat};
}

u32 tree_add_path(struct tree *tree, const struct tree_path *path)
{
    u32 node = ROOT_NODE;

    for (size_t i = 0; i < path->steps.count; i++) {
        node = tree_child(tree, node, path->steps.items[i].label);
        if (path->steps.items[i].is_folded)
            map_slot(&tree->folded, node, 0)->number = 1;
    }
    return node;
}
