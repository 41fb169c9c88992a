#ifndef TD_COMMON_ERROR_H
#define TD_COMMON_ERROR_H

#include <stdbool.h>
#include <stdint.h>

#include "common/macros.h"

TD_BEGIN_C

/* gRPC's status codes, by their numbers. */
typedef enum {
    TD_OK = 0,
    TD_CANCELLED = 1,
    TD_UNKNOWN = 2,
    TD_INVALID_ARGUMENT = 3,
    TD_DEADLINE_EXCEEDED = 4,
    TD_NOT_FOUND = 5,
    TD_RESOURCE_EXHAUSTED = 8, /* over a limit, or out of memory */
    TD_FAILED_PRECONDITION = 9,
    TD_UNIMPLEMENTED = 12,
    TD_INTERNAL = 13,
    TD_UNAVAILABLE = 14, /* worth trying again, or elsewhere */
    TD_UNAUTHENTICATED = 16,
} td_code;

typedef struct {
    td_code code;
    char message[512];
    char tensor[64]; /* the input at fault, or empty */
    int64_t row;     /* of that input, or TD_NO_ROW. It means nothing without a tensor */
} td_error;

enum { TD_NO_ROW = -1 };

/* Records a failure. Call it through td_fail. */
__attribute__((format(printf, 3, 4))) void td_error_set(td_error *error, td_code code, const char *format,
                                                        ...);

/* Records a failure and yields its code. A macro, so that static analysis sees that it is not TD_OK. */
#define td_fail(error, code, ...) (td_error_set(error, code, __VA_ARGS__), (code))
#define TD_OUT_OF_MEMORY_TEXT "out of memory"
#define td_fail_memory(error) td_fail(error, TD_RESOURCE_EXHAUSTED, TD_OUT_OF_MEMORY_TEXT)

/* Whether it is that failure, with or without a context. */
bool td_error_is_memory(const td_error *error);

/* Puts "CONTEXT: " before the message of a failure, and returns its code. */
__attribute__((format(printf, 2, 3))) td_code td_error_context(td_error *error, const char *format, ...);

/* Adds the input and the row that caused a failure, and returns its code. */
td_code td_error_place(td_error *error, const char *tensor, int64_t row);
/* td_fail, for a fault in an input. */
#define td_fail_at(error, tensor, row, ...)                                                                  \
    (td_error_set(error, TD_INVALID_ARGUMENT, __VA_ARGS__), td_error_place(error, tensor, row),              \
     TD_INVALID_ARGUMENT)

/* Returns from the calling function if `call` fails. */
#define TD_TRY(call)                                                                                         \
    do {                                                                                                     \
        const td_code td_tried = (call);                                                                     \
        if (td_tried != TD_OK)                                                                               \
            return td_tried;                                                                                 \
    } while (0)

TD_END_C

#endif
