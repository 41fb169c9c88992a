/* How failures are passed up. A function that can fail returns a td_code, and takes a td_error as its last
 * argument, which it fills in unless it returns TD_OK. */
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
    char message[512]; /* one sentence for the user, which names the cause */
    char tensor[64];   /* the name of the input that caused the failure, or empty */
    int64_t row;       /* the row of that input, from 0, or TD_NO_ROW; it is ignored if `tensor` is empty */
} td_error;

enum { TD_NO_ROW = -1 };

/* Sets an error's code and message, and clears its tensor and row. Most callers want td_fail. */
__attribute__((format(printf, 3, 4))) void td_error_set(td_error *error, td_code code, const char *format,
                                                        ...);

/* Sets an error and yields its code, as in `return td_fail(error, TD_NOT_FOUND, "...")`. It is a macro so
 * that static analysis can see that the result is not TD_OK. */
#define td_fail(error, code, ...) (td_error_set(error, code, __VA_ARGS__), (code))
#define TD_OUT_OF_MEMORY_TEXT "out of memory"
#define td_fail_memory(error) td_fail(error, TD_RESOURCE_EXHAUSTED, TD_OUT_OF_MEMORY_TEXT)

/* Whether an error came from td_fail_memory, even if contexts have been put before its message. */
bool td_error_is_memory(const td_error *error);

/* Puts "CONTEXT: " before the message of a failure, and returns its code. */
__attribute__((format(printf, 2, 3))) td_code td_error_context(td_error *error, const char *format, ...);

/* Records which input and row caused a failure that is already set, and returns its code. */
td_code td_error_place(td_error *error, const char *tensor, int64_t row);
/* As td_fail with TD_INVALID_ARGUMENT, and also records the input and the row that are at fault. */
#define td_fail_at(error, tensor, row, ...)                                                                  \
    (td_error_set(error, TD_INVALID_ARGUMENT, __VA_ARGS__), td_error_place(error, tensor, row),              \
     TD_INVALID_ARGUMENT)

/* Evaluates `call`, and returns its code from the calling function unless that is TD_OK. */
#define TD_TRY(call)                                                                                         \
    do {                                                                                                     \
        const td_code td_tried = (call);                                                                     \
        if (td_tried != TD_OK)                                                                               \
            return td_tried;                                                                                 \
    } while (0)

TD_END_C

#endif
