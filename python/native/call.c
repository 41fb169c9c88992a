#include "python/native/call.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/installed.h"
#include "src/core/api/host_state.h"

static const struct {
    const char *name;
    td_python_function *function;
} functions[] = {
    {"data_folder", td_python_data_folder},
    {"read_csv", td_python_read_csv},
    {"unpack_geometry", td_python_unpack_geometry},
    {"simulate", td_python_simulate},
    {"simulate_showers", td_python_simulate_showers},
    {"scorer_new", td_python_scorer_new},
    {"scorer_add", td_python_scorer_add},
    {"scorer_figures", td_python_scorer_figures},
    {"scorer_free", td_python_scorer_free},
    {"trace_tracks", td_python_trace_tracks},
    {"hit_sources", td_python_hit_sources},
    {"grammar", td_python_grammar},
    {"check_model", td_python_check_model},
    {"graph_features", td_python_graph_features},
    {"tracker", td_python_tracker},
    {"check_hits", td_python_check_hits},
    {"labelled_graph", td_python_labelled_graph},
};

td_code td_python_data_folder(td_python_call *call, json_t *result, td_error *error)
{
    (void)error;
    td_python_set(call, result, "path", json_string(td_installed_path(TD_DATA_DIR).text));
    return TD_OK;
}

td_code td_python_unpack(const td_python_call *call, td_error *error, const char *format, ...)
{
    json_error_t why;
    va_list places;
    va_start(places, format);
    const int failed = json_vunpack_ex(call->arguments, &why, 0, format, places);
    va_end(places);
    return failed ? td_fail(error, TD_INVALID_ARGUMENT, "an argument is wrong: %s", why.text) : TD_OK;
}

bool td_python_has(const td_python_call *call, const char *name)
{
    return td_tensor_find(call->inputs, call->input_count, name);
}

td_code td_python_input(const td_python_call *call, const char *name, td_dtype dtype, int64_t elements,
                        const td_tensor **input, td_error *error)
{
    *input = td_tensor_find(call->inputs, call->input_count, name);
    if (!*input)
        return td_fail_at(error, name, TD_NO_ROW, "'%s' is missing", name);
    if ((*input)->dtype != dtype)
        return td_fail_at(error, name, TD_NO_ROW, "'%s' must be %s", name, td_dtype_name(dtype));
    if (elements >= 0 && td_tensor_elements(*input) != elements)
        return td_fail_at(error, name, TD_NO_ROW, "'%s' has %" PRId64 " values, but must have %" PRId64, name,
                          td_tensor_elements(*input), elements);
    return TD_OK;
}

td_code td_python_load_folder(const td_python_call *call, td_model **model, td_error *error)
{
    const td_tensor *folder = NULL;
    TD_TRY(td_python_input(call, "folder", TD_UINT8, -1, &folder, error));
    char *path = strndup(folder->data, (size_t)td_tensor_elements(folder));
    const td_code code = path ? td_model_load_folder(path, model, error) : td_fail_memory(error);
    free(path);
    return code;
}

json_t *td_python_set(td_python_call *call, json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return value;
    call->has_lost_result = true;
    return NULL;
}

void td_python_give(td_python_call *call, json_t *object, td_tensor tensor)
{
    const json_int_t address = (json_int_t)(uintptr_t)tensor.data;
    if ((!tensor.data && td_tensor_bytes(&tensor) > 0) ||
        json_array_append_new(call->arrays, json_integer(address)) != 0) {
        free((void *)tensor.data);
        call->has_lost_result = true;
        return;
    }
    json_t *shape = json_array();
    for (int axis = 0; axis < tensor.rank; axis++)
        call->has_lost_result |= json_array_append_new(shape, json_integer(tensor.shape[axis])) != 0;
    td_python_set(call, object, tensor.name, json_pack("{s:[Iio]}", "$array", address, tensor.dtype, shape));
}

void td_python_give_copy(td_python_call *call, json_t *object, td_tensor tensor)
{
    const size_t bytes = td_tensor_bytes(&tensor);
    void *copy = bytes > 0 ? malloc(bytes) : NULL;
    tensor.data = copy ? memcpy(copy, tensor.data, bytes) : NULL;
    td_python_give(call, object, tensor);
} // NOLINT(clang-analyzer-unix.Malloc): Python frees the copy, by its address

static td_code take_inputs(td_python_call *call, const trackd_tensor *inputs, size_t count, td_error *error)
{
    if (count > TD_MAX_TENSORS)
        return td_fail(error, TD_INVALID_ARGUMENT, "a call has at most %d inputs", TD_MAX_TENSORS);
    for (; call->input_count < count; call->input_count++) {
        TD_TRY(td_check_public_tensor(&inputs[call->input_count], error));
        call->inputs[call->input_count] = td_tensor_from_public(&inputs[call->input_count]);
    }
    return TD_OK;
}

static td_code run(const char *name, td_python_call *call, json_t *result, char **text, td_error *error)
{
    if (!call->arrays || !result)
        return td_fail_memory(error);
    for (size_t i = 0; i < TD_COUNT(functions); i++) {
        if (strcmp(functions[i].name, name) != 0)
            continue;
        TD_TRY(functions[i].function(call, result, error));
        *text = call->has_lost_result ? NULL : json_dumps(result, JSON_COMPACT);
        return *text ? TD_OK : td_fail_memory(error);
    }
    return td_fail(error, TD_UNIMPLEMENTED, "the native library has no call '%s'; build it again", name);
}

trackd_status trackd_python_call(const char *name, const char *arguments, const trackd_tensor *inputs,
                                 size_t input_count, char **result, trackd_fault *fault)
{
    const td_host_state host = td_host_state_set_aside(false);
    td_error error;
    json_error_t why;
    td_python_call call = {json_loads(arguments, 0, &why), .arrays = json_array()};
    json_t *object = json_object();
    *result = NULL;
    td_code code = call.arguments
                       ? take_inputs(&call, inputs, input_count, &error)
                       : td_fail(&error, TD_INVALID_ARGUMENT, "an argument is wrong: %s", why.text);
    if (code == TD_OK)
        code = run(name, &call, object, result, &error);
    for (size_t i = 0; code != TD_OK && i < json_array_size(call.arrays); i++)
        free((void *)(uintptr_t)json_integer_value(json_array_get(call.arrays, i))); // NOLINT(performance-*)
    json_decref(object);
    json_decref(call.arrays);
    json_decref(call.arguments);
    td_host_state_restore(&host);
    return td_fault_to_public(code, &error, fault);
}

void trackd_python_free(void *memory)
{
    free(memory);
}
