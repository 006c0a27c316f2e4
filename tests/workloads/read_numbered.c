/* Reads small/0, small/1 and so on, as many as its argument says. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **words)
{
    static char content[4096];

    for (long left = count > 1 ? strtol(words[1], NULL, 10) : 0; left--;) {
        char path[32];

        snprintf(path, sizeof(path), "small/%ld", left);
        int file = open(path, O_RDONLY);

        if (file < 0 || read(file, content, sizeof(content)) <= 0 || close(file))
            return 1;
    }
    return 0;
}
