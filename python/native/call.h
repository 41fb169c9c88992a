/* What the Python package needs beyond trackd-engine.h. This is no public interface: only the package loads
 * the library that has it.
 *
 * Every call takes a JSON object and named tensors, and gives a JSON object that may hold arrays. To add one,
 * write a td_python_function, declare it here, list it in call.c, and reach it with trackd._native.call. */
#ifndef TD_PYTHON_NATIVE_CALL_H
#define TD_PYTHON_NATIVE_CALL_H

#include <jansson.h>

#include "common/public.h"
#include "src/core/model.h"

typedef struct {
    json_t *arguments;
    td_tensor inputs[TD_MAX_TENSORS];
    size_t input_count;
    json_t *arrays;       /* those that td_python_give has taken over, to free if the call fails */
    bool has_lost_result; /* memory ran out in td_python_set or td_python_give */
} td_python_call;

/* Adds what it finds to `result`, which starts as an empty object. */
typedef td_code td_python_function(td_python_call *call, json_t *result, td_error *error);

/* Reads the arguments, as json_unpack does. */
td_code td_python_unpack(const td_python_call *call, td_error *error, const char *format, ...);
bool td_python_has(const td_python_call *call, const char *name);
/* Finds an input. Fails unless it has that type and that many elements; -1 allows any number. */
td_code td_python_input(const td_python_call *call, const char *name, td_dtype dtype, int64_t elements,
                        const td_tensor **input, td_error *error);

/* Loads the model in the input "folder", which is bytes, since a path need not be UTF-8 as JSON must. */
td_code td_python_load_folder(const td_python_call *call, td_model **model, td_error *error);

/* The next three need no check: if memory runs out, the call fails once its function returns. */

/* Sets a key of an object, and takes over `value`, which it returns. NULL if that fails. */
json_t *td_python_set(td_python_call *call, json_t *object, const char *key, json_t *value);
/* Sets the key of a tensor's name to what Python sees as a NumPy array. Takes over its data, which must have
 * come from malloc. */
void td_python_give(td_python_call *call, json_t *object, td_tensor tensor);
/* The same, with a copy of the data. */
void td_python_give_copy(td_python_call *call, json_t *object, td_tensor tensor);

td_python_function td_python_data_folder;
/* In events.c. */
td_python_function td_python_read_csv, td_python_unpack_geometry, td_python_simulate,
    td_python_simulate_showers;
/* In analysis.c. */
td_python_function td_python_scorer_new, td_python_scorer_add, td_python_scorer_figures,
    td_python_scorer_free, td_python_trace_tracks, td_python_hit_sources;
/* In training.c. */
td_python_function td_python_grammar, td_python_check_model, td_python_graph_features, td_python_tracker,
    td_python_check_hits;
/* In graph.c. */
td_python_function td_python_labelled_graph;

/* The two functions that Python calls. It frees `*result`, and the data of each array in that. */
trackd_status trackd_python_call(const char *name, const char *arguments, const trackd_tensor *inputs,
                                 size_t input_count, char **result, trackd_fault *fault);
void trackd_python_free(void *memory);

#endif
