/* Copies the file that its argument names, or else stdin, to stdout. */
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int input = argc > 1 ? open(argv[1], O_RDONLY) : STDIN_FILENO;
    char data[4096];
    ssize_t size;

    while ((size = read(input, data, sizeof(data))) > 0)
        if (write(STDOUT_FILENO, data, (size_t)size) != size)
            return 1;
    return size < 0;
}
