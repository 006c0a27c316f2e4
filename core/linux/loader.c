#include "core/linux/loader.h"

#include "core/capture/code_map.h"
#include "core/linux/elf_image.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/layout.h"
#include "core/linux/mmap.h"
#include "core/linux/process.h"
#include "core/linux/start_stack.h"
#include "core/linux/vdso/map.h"
#include "core/space/space.h"
#include "core/space/user_copy.h"

struct loaded {
    struct node *node;
    struct elf_image image;
    u64 bias; /* added to every address in the image */
};

static bool read_content(const void *content, u64 offset, void *to, size_t size)
{
    return content_read(content, offset, to, size);
}

s64 loader_open(struct node *file)
{
    if (!S_ISREG(file->mode) || file->ops || !node_permits(file, MAY_EXECUTE))
        return -EACCES;

    s64 error = host_files_load(file);
    if (!error)
        host_files_introduce_code(file);
    return error;
}

static s64 read_image(struct load *load, struct loaded *file)
{
    const struct content *content = &file->node->content;

    load->fault = elf_image_read(&file->image, read_content, content, content->size);
    return load->fault ? -ENOEXEC : 0;
}

static bool map_segment(struct space *space, const struct loaded *file,
                        const struct elf_segment *segment)
{
    u64 address = file->bias + segment->address, file_end = address + segment->file_size;
    struct area from_file = {
        .start = align_down(address, PAGE_SIZE),
        .end = align_up(file_end, PAGE_SIZE),
        .content = &file->node->content,
        .offset = align_down(segment->offset, PAGE_SIZE),
        .kind = MAPPING_FILE,
        .access = segment->access,
    };
    struct area zeros = {
        .start = segment->file_size ? from_file.end : from_file.start,
        .end = align_up(address + segment->size, PAGE_SIZE),
        .kind = MAPPING_ANONYMOUS,
        .access = segment->access,
    };

    if (segment->file_size && !mmap_place(space, from_file))
        return false;
    /* The rest of the last page holds whatever follows in the file. */
    if (segment->file_size && segment->size > segment->file_size &&
        segment->access & MAPPING_WRITE &&
        !copy_to_space(space, file_end, NULL, from_file.end - file_end))
        return false;
    return zeros.start == zeros.end || mmap_place(space, zeros);
}

static s64 map_image(struct load *load, struct loaded *file, bool among_mappings)
{
    const struct elf_image *image = &file->image;
    const struct areas *areas = &load->space->areas;
    u64 size = image->end - image->start, start = image->start;

    if (image->is_relocatable)
        start = among_mappings
                    ? areas_find_gap(areas, size, image->alignment, LOWEST_MAPPING, MAPPINGS_END)
                    : align_down(PIE_BASE, image->alignment);
    file->bias = start - image->start;
    if (start < LOWEST_MAPPING || start + size > MAPPINGS_END ||
        !areas_leave_free(areas, start, start + size)) {
        load->fault = "does not fit at its address";
        return -ENOEXEC;
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        if (!map_segment(load->space, file, &image->segments[i]))
            return -ENOMEM;
    }
    return 0;
}

static s64 open_interpreter(struct load *load, const struct loaded *program,
                            struct loaded *interpreter)
{
    size_t size = program->image.interpreter_size;

    if (!content_read(&program->node->content, program->image.interpreter_offset, load->culprit,
                      size)) {
        load->fault = "has the name of its interpreter cut off";
        return -ENOEXEC;
    }
    load->culprit[size - 1] = '\0';

    s64 error = path_find_text(this_process()->directory, load->culprit, &interpreter->node);
    error = error ?: loader_open(interpreter->node);
    if (error)
        return error;
    return read_image(load, interpreter) ? -ELIBBAD : 0;
}

static s64 fill_space(struct load *load, struct loaded *program, struct loaded *interpreter)
{
    struct space_landmarks *landmarks = &load->space->landmarks;

    /* A static PIE goes among the mappings, as on Linux, and leaves its usual place to the heap. */
    s64 error = map_image(load, program, !interpreter->node);
    if (!error && interpreter->node)
        error = map_image(load, interpreter, true);
    if (error)
        return error;
    landmarks->heap_start = landmarks->heap_end =
        program->image.is_relocatable && !interpreter->node ? align_up(PIE_BASE, HUGE_PAGE_SIZE)
                                                            : program->bias + program->image.end;

    struct start_facts facts = {
        .path = load->path,
        .arguments = load->arguments,
        .environment = load->environment,
        .entry = program->bias + program->image.entry,
        .headers = program->bias + program->image.headers_address,
        .header_count = program->image.header_count,
        .interpreter_base = interpreter->bias,
        .vdso = vdso_map(load->space),
        .executable_stack = program->image.wants_executable_stack,
    };
    u64 loader_entry = interpreter->bias + interpreter->image.entry;

    load->entry = interpreter->node ? loader_entry : facts.entry;
    load->stack_pointer = facts.vdso ? start_stack_build(load->space, &facts) : 0;
    code_map_set_entries(load->space, facts.entry, loader_entry);
    return load->stack_pointer ? 0 : -ENOMEM;
}

s64 loader_load(struct load *load)
{
    struct loaded program = {.node = load->program}, interpreter = {0};
    s64 error = read_image(load, &program);

    if (!error && program.image.interpreter_size)
        error = open_interpreter(load, &program, &interpreter);
    if (error)
        return error;
    load->space = space_create();
    if (!load->space)
        return -ENOMEM;
    error = fill_space(load, &program, &interpreter);
    if (error)
        task_release_space(load->space);
    return error;
}
