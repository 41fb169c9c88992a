/* Reading and writing JSON with jansson, within a limit on memory. Linking this module installs the process's
 * allocator for jansson. */
#ifndef TD_SERVER_JSON_H
#define TD_SERVER_JSON_H

#include <jansson.h>

#include "proto/memory.h"

/* Parses `size` bytes of a request. `limit` is max_json_mib, in bytes. Text with far more values than an
 * event of that size has, or that takes far more memory, fails with TD_RESOURCE_EXHAUSTED. The caller must
 * json_decref `*value` on this thread, before that parses another. */
td_code td_json_parse(const uint8_t *text, size_t size, size_t limit, json_t **value, td_error *error);
/* Returns a member of an object, or NULL if it is absent or null: some clients write null for "left out". */
const json_t *td_json_optional(const json_t *object, const char *key);
/* Copies a JSON string into `heap`. If `value` is not valid text, the error calls it `what`. */
td_code td_json_text(const json_t *value, td_heap *heap, const char *what, const char **text,
                     td_error *error);

/* Appends `value` to `out` as compact text, and drops the caller's reference. A NULL value, as from a builder
 * that ran out of memory, fails with that error. */
td_code td_json_write(json_t *value, td_buffer *out, td_error *error);
/* Appends formatted JSON to `out`. It builds no jansson values, which would be slow beside a small event. The
 * format may have only %s, which writes UTF-8 as a quoted JSON string, and %jd, which writes a number. */
__attribute__((format(printf, 3, 4))) td_code td_json_print(td_buffer *out, td_error *error,
                                                            const char *format, ...);
/* Appends an item to a list and returns the list. It takes over both references, and returns NULL if either
 * is NULL or memory runs out, so a chain of calls needs only one check. */
json_t *td_json_with_item(json_t *list, json_t *item);
/* Sets a member of an object and returns the object, treating references and NULL as td_json_with_item
 * does. */
json_t *td_json_with_member(json_t *object, const char *key, json_t *value);

/* Whether jansson has failed to get memory on this thread since the last call. Check it after parsing:
 * jansson overlooks some such failures, and returns a value with bytes missing. */
bool td_json_ran_out(void);

#endif
