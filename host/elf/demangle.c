/* Apart from the rest, since libiberty declares an xrealloc() of its own. */
#include "host/elf/demangle.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *demangle_prefix(const char *name, size_t length)
{
    char *mangled = strndup(name, length);

    if (!mangled)
        return NULL;

    /* LLVM's ".llvm.1234" is no part of either scheme. */
    char *tag = strstr(mangled, ".llvm.");
    if (tag)
        *tag = '\0';

    /* Rust's older names are valid C++ ones too, but read worse that way. */
    char *plain = rust_demangle(mangled, DMGL_NO_OPTS);
    if (!plain)
        plain = cplus_demangle_v3(mangled, DMGL_NO_OPTS);
    free(mangled);
    return plain;
}

bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

char *demangle(const char *name)
{
    if (!is_mangled(name))
        return NULL;

    const char *suffix = strchrnul(name, '@');
    char *plain = demangle_prefix(name, (size_t)(suffix - name)), *whole;

    if (!plain || asprintf(&whole, "%s%s", plain, suffix) < 0)
        whole = NULL;
    free(plain);
    return whole;
}

char *demangle_with_parameters(const char *name)
{
    return cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}
