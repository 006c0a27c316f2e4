/*
 * The host against frames that no sound kernel sends. Each test works in a fresh folder:
 *
 *     work/            the working directory
 *     work/inside      a file that may be served
 *     work/door        a link to ../private
 *     private/secret   a file that may not
 */
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <cmocka.h>
#include <zstd.h>

#include "host/link/file_server.h"
#include "host/pack/files.h"
#include "host/trace/kernel_symbols.h"
#include "host/util/mapped_file.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "lib/string.h"

#define SECRET "the secret"

static char *top;
static struct job *job;
static struct recording *recording;
static struct baked reply;
static u32 sequence;

static void write_file(const char *path, const char *text)
{
    FILE *file = output_open(path);

    fputs(text, file);
    output_close(file, path);
}

static int set_up(void **state)
{
    char name[] = "/tmp/baretrace-test-XXXXXX";

    (void)state;
    top = realpath(mkdtemp(name), NULL);
    if (chdir(top) || mkdir("work", S_IRWXU) || mkdir("private", S_IRWXU) || chdir("work") ||
        symlink("../private", "door"))
        return -1;
    write_file("inside", "public");
    write_file("../private/secret", SECRET);
    recording = recording_open("trace");
    sequence = 0;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    if (recording)
        recording_finish(recording, NULL, SUMMARY_PROBLEMS);
    job_free(job);
    job = NULL;
    int failed = chdir("/") || nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    free(top);
    return failed;
}

/* Returns the kind in the first frame of the reply, and leaves all of it in `reply`. */
static u64 request_bytes(u64 want, struct bytes path)
{
    struct frame_sink sink = sink_into_baked(&reply);
    struct file_server server;
    struct file_message message;
    struct frame frame;

    if (!job)
        job = job_new(true, (struct job_message){0});
    reply.frames.size = 0;
    file_server_open(&server, job, &sink, recording);
    file_server_begin(&server, &(struct file_request_message){want, path});
    while (file_server_step(&server)) {
    }
    struct bytes rest = bytes_of_buffer(&reply.frames);

    assert_int_equal(frame_find(&rest, true, &frame), FRAME_FOUND);
    assert_true(message_decode(&file_layout, &frame, &message));
    return message.kind;
}

static u64 request(u64 want, const char *path_under_top)
{
    char *path = path_join(top, path_under_top);
    u64 kind = request_bytes(want, bytes_of_text(path));

    free(path);
    return kind;
}

static bool reply_holds(const char *text)
{
    return memmem(reply.frames.data, reply.frames.size, text, strlen(text));
}

static void test_the_working_directory_is_served(void **state)
{
    (void)state;
    assert_int_equal(request(WANT_CONTENT, "work/inside"), FILE_REGULAR);
    assert_true(reply_holds("public"));
    assert_int_equal(request(WANT_CONTENT, "work/door"), FILE_LINK);
    assert_int_equal(request(WANT_STATUS, "work/nothing"), FILE_ABSENT);
    request(WANT_LISTING, "work");
    assert_true(reply_holds("work/inside") && reply_holds("work/door") && !reply_holds("public"));
}

static void test_no_request_reads_outside_the_served_folders(void **state)
{
    static const char *const paths[] = {
        "private/secret",     "work/door/secret", "work/../private/secret",
        "work/./door/secret", "work//door",       "work/door/",
        "work/door/.",        "work/..",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        for (u64 want = WANT_STATUS; want <= WANT_LISTING + 1; want++) {
            assert_int_equal(request(want, paths[i]), FILE_REFUSED);
            assert_false(reply_holds(SECRET));
        }
    }
    assert_int_equal(request_bytes(WANT_CONTENT, bytes_of_text("../private/secret")), FILE_REFUSED);
    assert_int_equal(request_bytes(WANT_CONTENT, (struct bytes){0}), FILE_REFUSED);
    assert_int_equal(request(WANT_LISTING, "work/door"), FILE_REFUSED);
}

static void test_a_nul_or_an_overlong_path_is_refused(void **state)
{
    static u8 path[FRAME_MAX_PAYLOAD];
    int length = sprintf((char *)path, "%s/work/inside", top);

    (void)state;
    assert_int_equal(request_bytes(WANT_CONTENT, (struct bytes){path, (size_t)length + 2}),
                     FILE_REFUSED);
    memset(path + length, 'a', sizeof(path) - (size_t)length);
    assert_int_equal(request_bytes(WANT_CONTENT, (struct bytes){path, sizeof(path)}), FILE_REFUSED);
}

static void test_a_folder_outside_shows_but_cannot_be_listed(void **state)
{
    (void)state;
    assert_int_equal(request(WANT_STATUS, "private"), FILE_DIRECTORY);
    assert_int_equal(request(WANT_LISTING, "private"), FILE_REFUSED);
    assert_false(reply_holds("secret"));
}

static void test_a_name_that_only_starts_like_a_served_one_is_refused(void **state)
{
    (void)state;
    write_file("../work.txt", SECRET);
    assert_int_equal(request(WANT_CONTENT, "work.txt"), FILE_REFUSED);
}

static void test_an_argument_is_served_where_its_links_lead(void **state)
{
    (void)state;
    job = job_new(true, (struct job_message){0});
    job_pack_argument(job, "-d/");
    job_pack_argument(job, "--up=..");
    assert_int_equal(request(WANT_CONTENT, "private/secret"), FILE_REFUSED);
    job_pack_argument(job, "--input=door");
    assert_int_equal(request(WANT_CONTENT, "private/secret"), FILE_REGULAR);
    assert_true(reply_holds(SECRET));
}

static void test_a_named_pipe_is_refused_without_waiting(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("pipe", S_IRWXU), 0);
    assert_int_equal(request(WANT_CONTENT, "work/pipe"), FILE_REFUSED);
}

static void send_message(const struct message_layout *layout, const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD];
    size_t size = message_encode(layout, message, payload, sizeof(payload));

    recording_take(recording, &(struct frame){.version = FORMAT_VERSION,
                                              .type = layout->type,
                                              .run = 1,
                                              .sequence = sequence++,
                                              .payload = {payload, size}});
}

static void announce(const char *path, u64 size)
{
    send_message(&file_layout, &(struct file_message){.kind = FILE_REGULAR,
                                                      .content = CONTENT_FOLLOWS,
                                                      .mode = ALLPERMS,
                                                      .size = size,
                                                      .path = bytes_of_text(path)});
}

static void send_data(const char *text)
{
    send_message(&file_data_layout, &(struct file_data_message){.data = bytes_of_text(text)});
}

static void return_file(const char *path, const char *text)
{
    announce(path, strlen(text));
    send_data(text);
}

static void return_link(const char *path, const char *target)
{
    send_message(&file_layout, &(struct file_message){.kind = FILE_LINK,
                                                      .path = bytes_of_text(path),
                                                      .target = bytes_of_text(target)});
}

static bool finish(void)
{
    bool stored = recording_finish(recording, NULL, SUMMARY_PROBLEMS);

    recording = NULL;
    return stored;
}

static bool file_holds(const char *path, const char *text)
{
    struct bytes content = {0};
    bool holds = map_file(path, &content) && memmem(content.data, content.size, text, strlen(text));

    unmap_file(content);
    return holds;
}

static void test_no_returned_file_lands_outside_its_folder(void **state)
{
    (void)state;
    return_file("/../escaped", "overwritten");
    return_file("../escaped", "overwritten");
    return_file("/a/../../escaped", "overwritten");
    return_link("/folder", "..");
    return_file("/folder/escaped", "overwritten");
    return_link("/file", "../inside");
    return_file("/file", "overwritten");
    assert_false(finish());
    assert_int_not_equal(access("escaped", F_OK), 0);
    assert_true(file_holds("inside", "public"));
    assert_true(file_holds("trace.files/file", "overwritten"));
}

static void test_a_returned_file_is_never_set_user_id(void **state)
{
    struct stat status;

    (void)state;
    return_file("/tool", "text");
    assert_true(finish());
    assert_int_equal(stat("trace.files/tool", &status), 0);
    assert_int_equal(status.st_mode & (S_ISUID | S_ISGID | S_IXUSR), S_IXUSR);
}

static void test_a_file_that_is_not_as_announced_is_dropped(void **state)
{
    (void)state;
    announce("/huge", UINT64_MAX);
    send_data("short");
    announce("/long", 2);
    send_data("too long");
    announce("/gap", 2);
    send_data("a");
    sequence++;
    send_data("b");
    assert_false(finish());
    assert_int_equal(rmdir("trace.files"), 0);
}

static void test_a_board_cannot_write_the_hosts_annotations(void **state)
{
    (void)state;
    send_message(&served_layout, &(struct served_message){.path = bytes_of_text("/forged")});
    send_message(&note_layout, &(struct note_message){.text = bytes_of_text("genuine")});
    finish();
    assert_true(file_holds("trace", "genuine"));
    assert_false(file_holds("trace", "forged"));
}

static bool keep_as_pack(const void *content, size_t size, size_t bytes_cut)
{
    u8 pack[KIB];
    size_t packed = ZSTD_compress(pack, sizeof(pack), content, size, 1);

    assert_false(ZSTD_isError(packed));
    return kernel_pack_keep((struct bytes){pack, packed - bytes_cut});
}

static void test_a_kernel_pack_that_is_cut_or_huge_is_not_kept(void **state)
{
    /* Tables with the build id "id" and five empty lists; then the vDSO's, with no id. */
    static const u8 sound[] = {8, 2, 'i', 'd', 0, 0, 0, 0, 0, 6, 0, 0, 0, 0, 0, 0};
    u8 *huge = memcpy(xcalloc(1, MAX_KERNEL_PACK_SIZE + 1), sound, sizeof(sound));

    (void)state;
    setenv("XDG_CACHE_HOME", top, true);
    for (size_t cut = 1; cut <= sizeof(sound); cut++)
        assert_false(keep_as_pack(sound, sizeof(sound) - cut, 0) ||
                     keep_as_pack(sound, sizeof(sound), cut));
    assert_false(keep_as_pack(huge, MAX_KERNEL_PACK_SIZE + 1, 0));
    assert_false(kernel_is_known(bytes_of_text("id")));
    assert_true(keep_as_pack(huge, MAX_KERNEL_PACK_SIZE, 0));
    assert_true(kernel_is_known(bytes_of_text("id")));
    free(huge);
}

#define in_fresh_folder(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_fresh_folder(test_the_working_directory_is_served),
        in_fresh_folder(test_no_request_reads_outside_the_served_folders),
        in_fresh_folder(test_a_nul_or_an_overlong_path_is_refused),
        in_fresh_folder(test_a_folder_outside_shows_but_cannot_be_listed),
        in_fresh_folder(test_a_name_that_only_starts_like_a_served_one_is_refused),
        in_fresh_folder(test_an_argument_is_served_where_its_links_lead),
        in_fresh_folder(test_a_named_pipe_is_refused_without_waiting),
        in_fresh_folder(test_no_returned_file_lands_outside_its_folder),
        in_fresh_folder(test_a_returned_file_is_never_set_user_id),
        in_fresh_folder(test_a_file_that_is_not_as_announced_is_dropped),
        in_fresh_folder(test_a_board_cannot_write_the_hosts_annotations),
        in_fresh_folder(test_a_kernel_pack_that_is_cut_or_huge_is_not_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
