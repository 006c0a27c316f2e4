/*
 * Routes web requests by wildcard patterns. One request in 20,000 takes far longer than the rest:
 * docs/intel-pt.md finds it with Intel PT. The argument "fixed" matches without backtracking.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline)) /* keeps the example's call trace easy to read */
#define REQUESTS 20000
#define ROUTES   (sizeof(routes) / sizeof(*routes))

static const char *const routes[] = {"/api/users/*", "/api/orders/*/items", "/static/*/*/*/*.css",
                                     "/static/*"};
static bool is_fixed;

static NOINLINE bool match(const char *pattern, const char *path)
{
    for (; *pattern != '*'; pattern++, path++) {
        if (*pattern != *path)
            return false;
        if (!*pattern)
            return true;
    }
    for (; pattern[1] && !match(pattern + 1, path); path++) {
        if (!*path)
            return false;
    }
    return true;
}

/* Only the last star ever needs another try. */
static NOINLINE bool match_in_one_pass(const char *pattern, const char *path)
{
    const char *after_star = NULL, *retry = NULL;

    while (*path) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = path;
        } else if (*pattern == *path) {
            pattern++, path++;
        } else if (after_star) {
            pattern = after_star;
            path = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static NOINLINE size_t find_route(const char *path)
{
    size_t route = 0;

    while (route < ROUTES && !(is_fixed ? match_in_one_pass : match)(routes[route], path))
        route++;
    return route;
}

static NOINLINE size_t write_reply(size_t route, const char *path)
{
    char reply[256];

    return (size_t)snprintf(reply, sizeof(reply), "%d %s", route < ROUTES ? 200 : 404, path);
}

static NOINLINE size_t serve(const char *path)
{
    return strlen("HTTP/1.1 ") + write_reply(find_route(path), path);
}

static const char *next_request(int number)
{
    static const char *const usual[] = {"/api/users/1207", "/api/orders/88/items",
                                        "/static/v2/ui/dark/main.css", "/static/logo.png"};

    if (number == REQUESTS * 2 / 3) /* a crawler that follows a relative link round and round */
        return "/static/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/x.png";
    return usual[number % 4];
}

int main(int argc, char **argv)
{
    size_t sent = 0;

    is_fixed = argc > 1 && !strcmp(argv[1], "fixed");
    for (int number = 0; number < REQUESTS; number++)
        sent += serve(next_request(number));
    printf("%d requests, %zu bytes\n", REQUESTS, sent);
    return 0;
}
