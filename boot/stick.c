#include "boot/stick.h"

#include "boot/firmware.h"
#include "boot/handback.h"
#include "lib/link/messages.h"
#include "lib/link/stick.h"
#include "lib/string.h"

#define MEMORY_SHARE    4 /* a trace waits in at most one part in this many */
#define MAX_BUFFER      (2 * GIB)
#define MAX_FILE_SIZE   (4 * GIB - 1)
#define TABLES_SHARE    32 /* more than FAT's own tables take: one part in this many */
#define LARGEST_CLUSTER (64 * KIB)
#define READ_AND_WRITE  (EFI_FILE_MODE_READ | EFI_FILE_MODE_WRITE)

/* Either is followed by a name of up to 255 characters. */
union information {
    EFI_FILE_INFO file;
    EFI_FILE_SYSTEM_INFO volume;
    u8 room[KIB];
};

static EFI_FILE *root;
static CHAR16 name[] = L"" STICK_FILE_PATTERN;
static u64 file_size;
static u8 *buffer;
static struct {
    u64 size;
    bool is_written;
} request;

bool stick_is_wanted(struct bytes job)
{
    struct link_setup_message setup;
    struct frame frame;

    return frame_find(&job, true, &frame) == FRAME_FOUND &&
           message_decode(&link_setup_layout, &frame, &setup) && setup.transport == TRANSPORT_STICK;
}

static bool open_own_partition(const EFI_LOADED_IMAGE *loaded)
{
    EFI_SIMPLE_FILE_SYSTEM_PROTOCOL *volume =
        firmware_protocol(loaded->DeviceHandle, (EFI_GUID)EFI_SIMPLE_FILE_SYSTEM_PROTOCOL_GUID);
    EFI_FILE *mark;

    if (!volume || volume->OpenVolume(volume, &root) != EFI_SUCCESS ||
        root->Open(root, &mark, L"" STICK_MARK, EFI_FILE_MODE_READ, 0) != EFI_SUCCESS)
        return false;
    mark->Close(mark);
    return true;
}

/* 0 for a file that is not a run's. */
static u32 number_in(const CHAR16 *text)
{
    u32 number = 0;

    for (const char *pattern = STICK_FILE_PATTERN; *pattern; pattern++, text++) {
        int letter = *text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text;

        if (*pattern == '#' && letter >= '0' && letter <= '9')
            number = 10 * number + (u32)(letter - '0');
        else if (*pattern == '#' || letter != *pattern)
            return 0;
    }
    return *text ? 0 : number;
}

static void name_file(u32 number)
{
    for (size_t i = ARRAY_SIZE(name); i--;) {
        if (name[i] == '#') {
            name[i] = (CHAR16)('0' + number % 10);
            number /= 10;
        }
    }
}

/* Finds the highest number in use, and adds up the sizes. */
static bool survey_files(u32 *last_number, u64 *used)
{
    for (;;) {
        union information entry;
        UINTN size = sizeof(entry);

        if (root->Read(root, &size, &entry) != EFI_SUCCESS)
            return false;
        if (!size)
            return true;

        u32 number = number_in(entry.file.FileName);
        *last_number = MAX(*last_number, number);
        *used += align_up(entry.file.FileSize, 4 * KIB);
    }
}

/* U-Boot calls the whole partition free, so what we know to be there is taken off as well. */
static u64 room_left(u64 used)
{
    EFI_GUID guid = EFI_FILE_SYSTEM_INFO_ID;
    union information about;
    UINTN size = sizeof(about);

    if (root->GetInfo(root, &guid, &size, &about) != EFI_SUCCESS)
        return 0;

    u64 usable = about.volume.VolumeSize - about.volume.VolumeSize / TABLES_SHARE;
    u64 room = MIN(MIN(about.volume.FreeSpace, usable - MIN(usable, used)), MAX_FILE_SIZE);

    return room - MIN(room, 2 * LARGEST_CLUSTER); /* for the first line, and the folder to grow */
}

/* The file is closed in between, so that the stick is sound whenever the power goes. */
static bool append(const void *data, u64 size)
{
    EFI_FILE *file;
    UINTN written = size;

    if (root->Open(root, &file, name, READ_AND_WRITE | EFI_FILE_MODE_CREATE, 0) != EFI_SUCCESS)
        return false;

    bool is_written = file->SetPosition(file, file_size) == EFI_SUCCESS &&
                      file->Write(file, &written, (void *)data) == EFI_SUCCESS && written == size &&
                      file->Flush(file) == EFI_SUCCESS;

    file->Close(file);
    file_size += is_written ? size : 0;
    return is_written;
}

static void serve_request(void)
{
    request.is_written = append(buffer, request.size);
}

static bool append_for_kernel(u64 size)
{
    request.size = size;
    handback_call(serve_request);
    return request.is_written;
}

static u64 allocate_buffer(u64 wanted)
{
    for (u64 size = wanted; size >= STICK_MIN_ROOM; size /= 2) {
        buffer = firmware_allocate(size, ANYWHERE);
        if (buffer)
            return size;
    }
    return 0;
}

const CHAR16 *stick_open(EFI_HANDLE image, u64 free_memory, struct boot_stick *stick)
{
    const EFI_LOADED_IMAGE *loaded =
        firmware_protocol(image, (EFI_GUID)EFI_LOADED_IMAGE_PROTOCOL_GUID);
    u64 used = loaded->ImageSize;
    u32 last_number = 0;

    if (!open_own_partition(loaded))
        return L"This image writes only to a partition that it was booted from and that "
               L"has " STICK_MARK ". Write the stick from an .img file.";
    if (!survey_files(&last_number, &used))
        return L"The stick's files cannot be listed. Write the stick again.";
    stick->room = room_left(used);
    if (stick->room < STICK_MIN_ROOM || last_number == STICK_LAST_NUMBER)
        return L"The stick is full. Pull its runs, then delete its RUN files.";

    stick->buffer_size =
        allocate_buffer(MIN(MIN(stick->room, free_memory / MEMORY_SHARE), MAX_BUFFER));
    if (!stick->buffer_size || !handback_prepare())
        return L"The firmware has too little memory to hold a trace.";
    stick->number = last_number + 1;
    name_file(stick->number);
    if (!append(STICK_FIRST_LINE, strlen(STICK_FIRST_LINE)))
        return L"The stick cannot be written. Look at its write protection, or try another.";
    stick->buffer = (u64)buffer;
    stick->append = (u64)append_for_kernel;
    return NULL;
}
