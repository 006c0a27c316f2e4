#include "core/linux/exec.h"

#include "core/base/job.h"
#include "core/capture/mappings.h"
#include "core/linux/elf_image.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/fs/special.h"
#include "core/linux/layout.h"
#include "core/linux/mmap.h"
#include "core/linux/process.h"
#include "core/linux/start_stack.h"
#include "core/linux/vdso/map.h"
#include "core/sched/thread.h"
#include "core/space/space.h"
#include "core/space/user_copy.h"
#include "lib/format.h"
#include "lib/string.h"

struct loaded {
    struct node *node;
    struct elf_image image;
    u64 bias; /* added to every address in the image */
};

static bool read_content(const void *content, u64 offset, void *to, size_t size)
{
    return content_read(content, offset, to, size);
}

static const struct failure *open_image(const char *path, struct loaded *file)
{
    if (path_find_text(process.directory, path, &file->node) < 0 || !S_ISREG(file->node->mode) ||
        host_files_load(file->node) < 0)
        return failure_of(CAUSE_NOT_FOUND, "%s is not in the job; add it with --file PATH", path);

    const struct content *content = &file->node->content;
    const char *fault = elf_image_read(&file->image, read_content, content, content->size);
    return fault ? failure_of(CAUSE_CANNOT_RUN, "%s %s", path, fault) : NULL;
}

static bool map_segment(const struct loaded *file, const struct elf_segment *segment)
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

    if (segment->file_size && !mmap_place(from_file))
        return false;
    /* The rest of the last page holds whatever follows in the file. */
    if (segment->file_size && segment->size > segment->file_size &&
        segment->access & MAPPING_WRITE && !clear_user(file_end, from_file.end - file_end))
        return false;
    return zeros.start == zeros.end || mmap_place(zeros);
}

static const struct failure *map_image(const char *path, struct loaded *file, bool among_mappings)
{
    const struct elf_image *image = &file->image;
    u64 size = image->end - image->start, start = image->start;

    if (image->is_relocatable)
        start = among_mappings
                    ? areas_find_gap(size, image->alignment, LOWEST_MAPPING, MAPPINGS_END)
                    : align_down(PIE_BASE, image->alignment);
    file->bias = start - image->start;

    bool fits = start >= LOWEST_MAPPING && start + size <= MAPPINGS_END &&
                areas_leave_free(start, start + size);
    if (!fits)
        return failure_of(CAUSE_CANNOT_RUN, "%s does not fit at address 0x%lx", path, start);
    for (size_t i = 0; i < image->segment_count; i++) {
        if (!map_segment(file, &image->segments[i]))
            return refuse("there is no memory to load %s; give the machine more --memory", path);
    }
    return NULL;
}

static const struct failure *load_interpreter(const struct loaded *program,
                                              struct loaded *interpreter)
{
    char path[MAX_PATH_SIZE];
    size_t size = program->image.interpreter_size;

    if (!content_read(&program->node->content, program->image.interpreter_offset, path, size))
        return failure_of(CAUSE_CANNOT_RUN, "the name of the program's interpreter is truncated");
    path[size - 1] = '\0';
    return open_image(path, interpreter) ?: map_image(path, interpreter, true);
}

static void name_thread(const char *path)
{
    const char *name = path;

    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    format_text(this_thread()->name, THREAD_NAME_SIZE, "%s", name);
}

static void aim_thread(u64 entry, u64 stack_pointer)
{
    *thread_frame(this_thread()) = (struct trap_frame){
        .rip = entry,
        .cs = SELECTOR_USER_CODE,
        .rflags = FLAGS_ALWAYS_SET | FLAGS_INTERRUPTS,
        .rsp = stack_pointer,
        .ss = SELECTOR_USER_DATA,
    };
    this_thread()->initial_sp = stack_pointer;
}

const struct failure *exec_load(const char *path)
{
    struct loaded program, interpreter = {0};

    name_thread(path);

    const struct failure *failure = open_image(path, &program);
    if (failure)
        return failure;

    /* A static PIE goes among the mappings, as on Linux, and leaves its usual place to the heap. */
    bool is_dynamic = program.image.interpreter_size != 0;
    failure = map_image(path, &program, !is_dynamic);
    if (!failure && is_dynamic)
        failure = load_interpreter(&program, &interpreter);
    if (failure)
        return failure;
    process.heap_start = process.heap_end = program.image.is_relocatable && !is_dynamic
                                                ? align_up(PIE_BASE, HUGE_PAGE_SIZE)
                                                : program.bias + program.image.end;

    struct start_facts facts = {
        .path = path,
        .entry = program.bias + program.image.entry,
        .headers = program.bias + program.image.headers_address,
        .header_count = program.image.header_count,
        .interpreter_base = interpreter.bias,
        .vdso = vdso_map(),
        .executable_stack = program.image.wants_executable_stack,
    };
    u64 loader_entry = interpreter.bias + interpreter.image.entry;
    u64 stack_pointer = facts.vdso ? start_stack_build(&facts) : 0;

    if (!stack_pointer || !special_files_name_program(program.node))
        return refuse("there is no memory for the program's stack; raise --memory");
    mappings_set_entries(facts.entry, loader_entry);
    aim_thread(is_dynamic ? loader_entry : facts.entry, stack_pointer);
    return NULL;
}
