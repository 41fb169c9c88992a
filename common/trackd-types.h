/* The statuses and tensors that trackd.h and trackd-engine.h share. Include one of those. */
#ifndef TRACKD_TYPES_H
#define TRACKD_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* gRPC's status codes, by their numbers. */
typedef enum {
    TRACKD_OK = 0,
    TRACKD_CANCELLED = 1,
    TRACKD_UNKNOWN = 2,
    TRACKD_INVALID_ARGUMENT = 3,
    TRACKD_DEADLINE_EXCEEDED = 4,
    TRACKD_NOT_FOUND = 5,
    TRACKD_RESOURCE_EXHAUSTED = 8, /* the event is over a limit, or memory ran out */
    TRACKD_FAILED_PRECONDITION = 9,
    TRACKD_UNIMPLEMENTED = 12,
    TRACKD_INTERNAL = 13,    /* the server failed, or its reply made no sense */
    TRACKD_UNAVAILABLE = 14, /* every server is unreachable, full or draining: worth trying again */
    TRACKD_UNAUTHENTICATED = 16
} trackd_status;

/* The outcome of a call. After a failure, `message` is a NUL-terminated sentence that names the cause. */
typedef struct {
    trackd_status status;
    char message[512];
} trackd_error;

/* An error, with the place in the event that caused it. */
typedef struct {
    trackd_error error;
    char tensor[64]; /* the input at fault; empty if the cause is no single input */
    int64_t row;     /* of that input, from 0; -1 if the cause is no single row */
} trackd_fault;

/* The type of a tensor's elements. */
typedef enum {
    TRACKD_NO_TYPE,
    TRACKD_BOOL,
    TRACKD_UINT8,
    TRACKD_UINT16,
    TRACKD_UINT32,
    TRACKD_UINT64,
    TRACKD_INT8,
    TRACKD_INT16,
    TRACKD_INT32,
    TRACKD_INT64,
    TRACKD_FP16,
    TRACKD_FP32,
    TRACKD_FP64
} trackd_dtype;

enum { TRACKD_MAX_RANK = 4 };

/* A view of a row-major array. `data` is aligned for its type, and may be NULL if there are no elements. */
typedef struct {
    const char *name;
    trackd_dtype dtype;
    int rank;
    int64_t shape[TRACKD_MAX_RANK];
    const void *data;
} trackd_tensor;

#endif
