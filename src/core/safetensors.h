/* The safetensors format: a length, a JSON header, then raw tensors. */
#ifndef TD_SRC_CORE_SAFETENSORS_H
#define TD_SRC_CORE_SAFETENSORS_H

#include <jansson.h>

#include "common/error.h"
#include "common/tensor.h"

typedef struct {
    td_tensor *tensors;
    size_t count;
    json_t *header; /* holds the names */
    char *bytes;    /* holds the data */
} td_safetensors;

/* Takes over `bytes`, which came from malloc. Call td_safetensors_release afterwards, even on failure. */
td_code td_safetensors_parse(char *bytes, size_t size, td_safetensors *file, td_error *error);
void td_safetensors_release(td_safetensors *file);

/* What comes before the tensors' bytes in a file. Takes over `metadata`, an object of strings. The caller
 * frees the result, which is NULL if memory ran out. */
char *td_safetensors_header(const td_tensor *tensors, size_t count, json_t *metadata, size_t *size);

#endif
