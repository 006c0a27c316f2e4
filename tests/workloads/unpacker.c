/* Usage: unpacker LIBRARY kept|deleted|memfd. It writes a copy of the library, and runs that. */
#ifdef LIBRARY

static volatile long sink;

__attribute__((noinline)) static void plugin_loop(void)
{
    for (long i = 0; i < 1000000; i++)
        sink += i;
}

void plugin_run(void)
{
    plugin_loop();
    sink++;
}

#else

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char image[1 << 20];

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;

    char path[32] = "./unpacked.so";
    ssize_t size = read(open(arguments[1], O_RDONLY), image, sizeof(image));
    int in_memory = !strcmp(arguments[2], "memfd");
    int copy = in_memory ? memfd_create("plugin", 0) : open(path, O_WRONLY | O_CREAT, 0755);

    if (size < 0 || write(copy, image, size) != size)
        return 1;
    if (in_memory)
        snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);

    void (*run)(void) = dlsym(dlopen(path, RTLD_NOW), "plugin_run");

    if (!strcmp(arguments[2], "deleted"))
        unlink(path);
    run();
    return 0;
}

#endif
