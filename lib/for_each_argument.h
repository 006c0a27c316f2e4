/* Applies a macro to each word of a list. */
#pragma once

/* apply(context, first) apply(context, second) ..., for up to 64 arguments. */
#define FOR_EACH_ARGUMENT(apply, context, ...)                                                     \
    RESCAN_64(APPLY_TO_FIRST(apply, context, __VA_ARGS__))

/* A macro cannot call itself, so each step leaves the next for the following scan to find. */
#define APPLY_TO_FIRST(apply, context, first, ...)                                                 \
    apply(context, first) __VA_OPT__(APPLY_TO_REST NO_ARGUMENTS(apply, context, __VA_ARGS__))
#define APPLY_TO_REST() APPLY_TO_FIRST
#define NO_ARGUMENTS    ()

#define RESCAN_64(...) RESCAN_16(RESCAN_16(RESCAN_16(RESCAN_16(__VA_ARGS__))))
#define RESCAN_16(...) RESCAN_4(RESCAN_4(RESCAN_4(RESCAN_4(__VA_ARGS__))))
#define RESCAN_4(...)  RESCAN(RESCAN(RESCAN(RESCAN(__VA_ARGS__))))
#define RESCAN(...)    __VA_ARGS__
