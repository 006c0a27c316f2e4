/* One thread opens a file while another empties it. Prints how many old bytes are left in it. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME "large"

static void *open_file(void *opened)
{
    *(int *)opened = open(NAME, O_RDONLY);
    return NULL;
}

int main(void)
{
    static char block[1 << 16];
    struct stat status;
    pthread_t opener;
    long left = 0;
    int file;

    stat(NAME, &status);
    pthread_create(&opener, NULL, open_file, &file);
    usleep(20000);
    if (truncate(NAME, 0) || pthread_join(opener, NULL) || truncate(NAME, status.st_size))
        return 1;
    for (long size; (size = read(file, block, sizeof(block))) > 0;)
        while (size--)
            left += block[size] != 0;
    printf("%ld\n", left);
    return file < 0;
}
