/* Tensors as the REST protocol writes them. */
#ifndef TD_SERVER_HTTP_JSON_TENSOR_H
#define TD_SERVER_HTTP_JSON_TENSOR_H

#include <jansson.h>

#include "common/tensor.h"
#include "proto/memory.h"

/* Parses a request's JSON, if that costs no more than `limit` bytes of coordinates would. The caller drops
 * the reference. */
td_code td_json_parse(const uint8_t *text, size_t size, size_t limit, json_t **value, td_error *error);
/* A member that may be left out; NULL if it is. Some clients write null for that. */
const json_t *td_json_optional(const json_t *object, const char *key);
/* Copies a string, calling it `what` in a failure. */
td_code td_json_text(const json_t *value, td_heap *heap, const char *what, const char **text,
                     td_error *error);
/* Appends `value`, and drops the reference. NULL is the failure to make it. */
td_code td_json_write(json_t *value, td_buffer *out, td_error *error);
/* Appends text with no tree in between, which is slow beside a small event. The format has only %s,
 * for UTF-8 that is written as a JSON string, and %jd, for a number. */
__attribute__((format(printf, 3, 4))) td_code td_json_print(td_buffer *out, td_error *error,
                                                            const char *format, ...);
/* These two take over both references, and give NULL if either is NULL or memory has run out. */
json_t *td_json_with_item(json_t *list, json_t *item);
json_t *td_json_with_member(json_t *object, const char *key, json_t *value);

/* The bytes after the JSON that no tensor has claimed yet. */
typedef struct {
    const uint8_t *next;
    size_t left;
} td_binary_section;

/* Reads one of a request's "inputs". The tensor may borrow from `binary`, but not from the JSON. */
td_code td_json_tensor_read(const json_t *object, td_binary_section *binary, td_heap *heap, td_tensor *tensor,
                            td_error *error);
/* Its name, datatype and shape. NULL if memory has run out. */
json_t *td_json_tensor_describe(const td_tensor *tensor);
/* Appends the elements as a flat list, with no tree in between. Reading them back gives the same bits. */
td_code td_json_tensor_write_data(const td_tensor *tensor, td_buffer *out, td_error *error);

/* Whether jansson has been refused memory on this thread since the last call. It overlooks some such
 * failures, and goes on with bytes missing. */
bool td_json_ran_out(void);

#endif
