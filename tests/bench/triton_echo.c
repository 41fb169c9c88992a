/* The model `echo` as a backend of NVIDIA's Triton server, for comparison. It does one copy and nothing else,
 * so Triton's own cost is all that is measured. Triton's packages hold no headers, so its calls are declared
 * here. */
#include <stdint.h>
#include <string.h>

enum { CPU_MEMORY = 0, FINAL_RESPONSE = 1, RELEASE_ALL = 1 };

/* Each returns an error, or NULL. */
void *TRITONBACKEND_RequestInputByIndex(void *request, uint32_t index, void **input);
void *TRITONBACKEND_InputProperties(void *input, const char **name, int *datatype, const int64_t **shape,
                                    uint32_t *rank, uint64_t *bytes, uint32_t *pieces);
void *TRITONBACKEND_InputBuffer(void *input, uint32_t index, const void **piece, uint64_t *bytes, int *memory,
                                int64_t *device);
void *TRITONBACKEND_ResponseNew(void **response, void *request);
void *TRITONBACKEND_ResponseOutput(void *response, void **output, const char *name, int datatype,
                                   const int64_t *shape, uint32_t rank);
void *TRITONBACKEND_OutputBuffer(void *output, void **buffer, uint64_t bytes, int *memory, int64_t *device);
void *TRITONBACKEND_ResponseSend(void *response, uint32_t flags, void *error);
void *TRITONBACKEND_RequestRelease(void *request, uint32_t flags);
void *TRITONBACKEND_ModelInstanceExecute(void *instance, void **requests, uint32_t count);

static void *echo(void *request, void *response)
{
    void *input = NULL, *output = NULL, *copy = NULL;
    const char *name = NULL;
    const int64_t *shape = NULL;
    int datatype = 0, memory = CPU_MEMORY;
    int64_t device = 0;
    uint32_t rank = 0, pieces = 0;
    uint64_t bytes = 0;
    void *error = TRITONBACKEND_RequestInputByIndex(request, 0, &input);
    if (!error)
        error = TRITONBACKEND_InputProperties(input, &name, &datatype, &shape, &rank, &bytes, &pieces);
    if (!error)
        error = TRITONBACKEND_ResponseOutput(response, &output, name, datatype, shape, rank);
    if (!error)
        error = TRITONBACKEND_OutputBuffer(output, &copy, bytes, &memory, &device);
    for (uint32_t i = 0; !error && i < pieces; i++) {
        const void *piece = NULL;
        error = TRITONBACKEND_InputBuffer(input, i, &piece, &bytes, &memory, &device);
        if (!error)
            copy = mempcpy(copy, piece, bytes);
    }
    return error;
}

void *TRITONBACKEND_ModelInstanceExecute(void *instance, void **requests, uint32_t count)
{
    (void)instance;
    for (uint32_t i = 0; i < count; i++) {
        void *response = NULL;
        if (!TRITONBACKEND_ResponseNew(&response, requests[i]))
            TRITONBACKEND_ResponseSend(response, FINAL_RESPONSE, echo(requests[i], response));
        TRITONBACKEND_RequestRelease(requests[i], RELEASE_ALL);
    }
    return NULL;
}
