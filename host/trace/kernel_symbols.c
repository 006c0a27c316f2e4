#include "host/trace/kernel_symbols.h"

#include <zstd.h>

#include "host/elf/elf_file.h"
#include "host/trace/embedded.h"
#include "host/util/append.h"
#include "host/util/cache.h"
#include "host/util/log.h"
#include "host/util/resource.h"
#include "host/util/text.h"

#define KERNEL_FILE       "kernel.elf"
#define VDSO_FILE         "vdso.so"
#define CACHE_KIND        "kernel"
#define COMPRESSION_LEVEL 19 /* it may have to cross a line of 115200 baud */

struct unpacked {
    struct buffer content;
    struct bytes kernel, vdso; /* as tables_encode() writes them */
    struct bytes build_id;
};

static struct unpacked last_kept;

static struct elf_file *open_resource(const char *name)
{
    char *path = resource_find(name);
    struct elf_file *file = path ? elf_file_open(path) : NULL;

    free(path);
    return file;
}

struct elf_file *kernel_file_open(enum object_kind kind, struct bytes build_id)
{
    struct elf_file *kernel = build_id.size ? open_resource(KERNEL_FILE) : NULL;
    bool is_ours = kernel && bytes_equal(elf_file_build_id(kernel), build_id);

    if (is_ours && kind == OBJECT_KERNEL)
        return kernel;
    elf_file_close(kernel);
    /* The vDSO is part of the kernel, so the right kernel vouches for the file beside it. */
    return is_ours ? open_resource(VDSO_FILE) : NULL;
}

static void append_tables(struct buffer *content, const char *name)
{
    char *path = resource_path(name);
    struct elf_file *file = elf_file_open(path);
    struct object_tables tables = {0};
    struct buffer encoded = {0};

    if (!file || !file->elf)
        fail("%s is damaged; build or install baretrace again", path);
    elf_file_read_tables(file, &tables);
    tables_encode(&tables, &encoded);
    append_bytes(content, bytes_of_buffer(&encoded));
    free(encoded.data);
    object_tables_release(&tables);
    elf_file_close(file);
    free(path);
}

struct buffer kernel_pack_make(void)
{
    struct buffer content = {0}, pack = {0};

    append_tables(&content, KERNEL_FILE);
    append_tables(&content, VDSO_FILE);
    buffer_extend(&pack, ZSTD_compressBound(content.size));
    pack.size = ZSTD_compress(pack.data, pack.size, content.data, content.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(pack.size))
        fail("cannot compress the kernel's symbols: %s", ZSTD_getErrorName(pack.size));
    free(content.data);
    return pack;
}

static bool decompress(struct bytes pack, struct buffer *content)
{
    u64 size = ZSTD_getFrameContentSize(pack.data, pack.size); /* huge for any error */

    return size <= MAX_KERNEL_PACK_SIZE &&
           ZSTD_decompress(buffer_extend(content, size), size, pack.data, pack.size) == size;
}

static bool find_parts(struct unpacked *unpacked)
{
    struct reader reader = reader_over(bytes_of_buffer(&unpacked->content));
    struct object_tables tables = {0};

    unpacked->kernel = get_bytes(&reader);
    unpacked->vdso = get_bytes(&reader);
    if (reader.failed || !tables_decode(unpacked->kernel, &tables))
        return false;
    unpacked->build_id = tables.build_id;
    object_tables_release(&tables);
    return unpacked->build_id.size;
}

/* Replaces `last_kept`, unless the pack is damaged. */
static bool unpack(struct bytes pack)
{
    struct unpacked new = {0};

    if (!decompress(pack, &new.content) || !find_parts(&new)) {
        free(new.content.data);
        return false;
    }
    free(last_kept.content.data);
    last_kept = new;
    return true;
}

bool kernel_pack_keep(struct bytes pack)
{
    if (!unpack(pack))
        return false;
    cache_write(CACHE_KIND, content_hash(last_kept.build_id), pack);
    return true;
}

/* True if `last_kept` is now that kernel's. */
static bool find_pack(struct bytes build_id)
{
    struct bytes pack;

    if (!build_id.size)
        return false;
    if (!bytes_equal(last_kept.build_id, build_id) &&
        cache_read(CACHE_KIND, content_hash(build_id), &pack)) {
        unpack(pack);
        cache_release(pack);
    }
    return bytes_equal(last_kept.build_id, build_id);
}

bool kernel_is_known(struct bytes build_id)
{
    struct elf_file *ours = kernel_file_open(OBJECT_KERNEL, build_id);
    bool is_known = ours || find_pack(build_id);

    elf_file_close(ours);
    return is_known;
}

bool kernel_pack_load(struct object *object)
{
    struct objects *set = object->set;

    if ((object->kind != OBJECT_KERNEL && object->kind != OBJECT_VDSO) ||
        !find_pack(set->kernel_build_id))
        return false;

    struct bytes encoded = object->kind == OBJECT_KERNEL ? last_kept.kernel : last_kept.vdso;
    return tables_decode(pool_bytes(&set->pool, encoded), &object->tables);
}
