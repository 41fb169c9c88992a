#include "src/core/event.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[TD_MAX_RANK * 24];
} shape_text;

/* The first tensor that gave each lettered size. */
typedef struct {
    const td_tensor *tensor;
    int64_t size;
} known_size;

static shape_text describe_shape(const int64_t *shape, int rank, bool lettered)
{
    shape_text out = {""};
    for (int i = 0, at = 0; i < rank; i++) {
        const char *comma = i ? ", " : "";
        const size_t room = sizeof out.text - (size_t)at;
        at += lettered && shape[i] < 0 ? snprintf(out.text + at, room, "%s%c", comma, (char)-shape[i])
                                       : snprintf(out.text + at, room, "%s%" PRId64, comma, shape[i]);
    }
    return out;
}

static td_code check_shape(const td_tensor *tensor, const td_tensor_spec *spec, known_size *sizes,
                           td_error *error)
{
    bool fits = tensor->rank == spec->rank && td_tensor_elements(tensor) >= 0;
    for (int i = 0; fits && i < spec->rank; i++)
        fits = spec->shape[i] < 0 || spec->shape[i] == tensor->shape[i];
    if (!fits)
        return td_fail_at(error, spec->name, TD_NO_ROW, "input '%s' has shape [%s], but must be [%s]",
                          tensor->name, describe_shape(tensor->shape, tensor->rank, false).text,
                          describe_shape(spec->shape, spec->rank, true).text);
    for (int i = 0; i < spec->rank; i++) {
        if (spec->shape[i] >= 0)
            continue;
        known_size *known = &sizes[-spec->shape[i] - 'A'];
        if (!known->tensor)
            *known = (known_size){tensor, tensor->shape[i]};
        if (known->size != tensor->shape[i])
            return td_fail_at(error, spec->name, TD_NO_ROW,
                              "input '%s' has %" PRId64 " rows, but '%s' has %" PRId64, tensor->name,
                              tensor->shape[i], known->tensor->name, known->size);
    }
    return TD_OK;
}

size_t td_spec_slot(const td_tensor_spec *specs, size_t spec_count, const char *name)
{
    size_t slot = 0;
    while (slot < spec_count && strcmp(specs[slot].name, name) != 0)
        slot++;
    return slot;
}

static bool is_given(const td_tensor *input, const td_tensor_spec *spec)
{
    return input && !(spec->optional && td_input_is_blank(input));
}

static bool has_spec_type(const td_tensor *input, const td_tensor_spec *spec)
{
    return input->dtype == spec->dtype || (spec->other_dtype && input->dtype == spec->other_dtype);
}

static bool is_convertible(const td_tensor *input, const td_tensor_spec *spec)
{
    return td_dtype_is_integer(input->dtype) && td_dtype_is_integer(spec->dtype);
}

/* Of a spec's two types, the narrower one if it is sure to hold the input. */
static td_dtype converted_type(const td_tensor *input, const td_tensor_spec *spec)
{
    const td_dtype other = spec->other_dtype ? spec->other_dtype : spec->dtype;
    const td_dtype narrower = TD_MIN(spec->dtype, other), wider = TD_MAX(spec->dtype, other);
    return td_dtype_size(input->dtype) < td_dtype_size(narrower) ? narrower : wider;
}

/* The converted tensor lies in the room too, since events are copied. */
typedef struct {
    td_tensor tensor;
    int64_t values[];
} converted_input;

static size_t converted_bytes(const td_tensor *input, const td_tensor_spec *spec)
{
    const size_t bytes = (size_t)td_tensor_elements(input) * td_dtype_size(converted_type(input, spec));
    return sizeof(converted_input) + TD_ROUND_UP(bytes, sizeof(int64_t));
}

size_t td_event_room(const td_event *event, const td_tensor_spec *specs, size_t spec_count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < event->input_count; i++) {
        const td_tensor *input = &event->inputs[i];
        const td_tensor_spec *spec = specs + td_spec_slot(specs, spec_count, input->name);
        if (spec < specs + spec_count && !has_spec_type(input, spec) && is_convertible(input, spec) &&
            td_tensor_elements(input) >= 0 && is_given(input, spec))
            bytes += converted_bytes(input, spec);
    }
    return bytes;
}

/* Puts the input's conversion in its place, and moves `*room` past that. */
static td_code convert(const td_tensor **input, const td_tensor_spec *spec, char **room, td_error *error)
{
    const td_tensor *given = *input;
    converted_input *converted = (converted_input *)*room;
    converted->tensor = *given;
    converted->tensor.dtype = converted_type(given, spec);
    converted->tensor.data = converted->values;
    *room += converted_bytes(given, spec);
    *input = &converted->tensor;
    return td_input_convert(given, converted->tensor.dtype, converted->values, error);
}

static td_code match_names(td_event *event, const td_tensor_spec *specs, size_t spec_count)
{
    memset(event->bound, 0, sizeof event->bound);
    for (size_t i = 0; i < event->input_count; i++) {
        const td_tensor *input = &event->inputs[i];
        const size_t slot = td_spec_slot(specs, spec_count, input->name);
        if (slot == spec_count)
            return td_fail_at(&event->error, input->name, TD_NO_ROW, "the model has no input '%.100s'",
                              input->name);
        if (event->bound[slot])
            return td_fail_at(&event->error, input->name, TD_NO_ROW, "input '%s' is given twice",
                              input->name);
        event->bound[slot] = input;
    }
    return TD_OK;
}

td_code td_event_bind(td_event *event, const td_tensor_spec *specs, size_t spec_count)
{
    TD_TRY(match_names(event, specs, spec_count));
    known_size sizes['Z' - 'A' + 1] = {{0}};
    char *room = event->room;
    for (size_t i = 0; i < spec_count; i++) {
        const td_tensor_spec *spec = &specs[i];
        const td_tensor *tensor = event->bound[i];
        if (!is_given(tensor, spec)) {
            if (!spec->optional)
                return td_fail_at(&event->error, spec->name, TD_NO_ROW, "input '%s' is missing", spec->name);
            event->bound[i] = NULL;
            continue;
        }
        const bool converts = !has_spec_type(tensor, spec);
        if (converts && !(room && is_convertible(tensor, spec)))
            return td_fail_at(&event->error, spec->name, TD_NO_ROW, "input '%s' is %s, but must be %s%s",
                              spec->name, td_dtype_name(tensor->dtype), td_dtype_name(spec->dtype),
                              td_dtype_is_integer(spec->dtype) && !td_dtype_is_integer(tensor->dtype)
                                  ? " or another integer type"
                                  : "");
        TD_TRY(check_shape(tensor, spec, sizes, &event->error));
        if (converts)
            TD_TRY(convert(&event->bound[i], spec, &room, &event->error));
        else if (tensor->dtype == TD_FP32 && tensor->data && !spec->may_be_nonfinite)
            TD_TRY(td_input_check_finite(tensor, &event->error));
    }
    return TD_OK;
}

bool td_event_wants(const td_event *event, const td_tensor_spec *output)
{
    for (size_t i = 0; i < event->wanted_count; i++)
        if (strcmp(event->wanted[i], output->name) == 0)
            return true;
    return event->wanted_count == 0;
}

bool td_any_wants(td_event *const *events, size_t count, const td_tensor_spec *outputs, int output_count)
{
    for (size_t i = 0; i < count; i++)
        for (int output = 0; output < output_count; output++)
            if (td_event_wants(events[i], &outputs[output]))
                return true;
    return false;
}

void td_event_skip_output(td_event *event, const td_tensor_spec *spec, int64_t size)
{
    td_tensor output = {.name = spec->name, .dtype = spec->dtype, .rank = spec->rank};
    for (int i = 0; i < spec->rank; i++)
        output.shape[i] = spec->shape[i] < 0 ? size : spec->shape[i];
    event->outputs[event->output_count++] = output;
}

void *td_event_allocate_output(td_event *event, size_t index)
{
    void *data = malloc(TD_MAX(td_tensor_bytes(&event->outputs[index]), 1));
    if (!data)
        (void)td_fail_memory(&event->error);
    event->outputs[index].data = data;
    event->borrowed_outputs &= ~(UINT32_C(1) << index);
    return data;
}

void *td_event_add_output(td_event *event, const td_tensor_spec *spec, int64_t size)
{
    td_event_skip_output(event, spec, size);
    return td_event_allocate_output(event, event->output_count - 1);
}

void td_event_pass_input(td_event *event, const td_tensor_spec *spec, const td_tensor *input)
{
    const size_t index = event->output_count, bytes = td_tensor_bytes(input);
    td_event_skip_output(event, spec, input->shape[0]);
    if (event->lends_inputs && bytes > 0) {
        event->outputs[index].data = input->data;
        event->borrowed_outputs |= UINT32_C(1) << index;
        return;
    }
    void *copy = td_event_allocate_output(event, index);
    if (copy && bytes > 0)
        memcpy(copy, input->data, bytes);
}

bool td_event_owns_output(const td_event *event, size_t index)
{
    return event->outputs[index].data && !(event->borrowed_outputs >> index & 1);
}

void td_event_release(td_event *event)
{
    for (size_t i = 0; i < event->output_count; i++)
        if (td_event_owns_output(event, i))
            free((void *)event->outputs[i].data);
    event->output_count = event->borrowed_outputs = 0;
}

td_tensor td_spec_tensor(const td_tensor_spec *spec)
{
    td_tensor tensor = {spec->name, spec->dtype, spec->rank};
    memcpy(tensor.shape, spec->shape, sizeof spec->shape);
    return tensor;
}
