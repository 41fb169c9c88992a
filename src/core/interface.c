#include "src/core/interface.h"

#include <stdlib.h>
#include <string.h>

#include "src/core/settings.h"

td_code td_interface_take(json_t *settings, td_interface_settings *asked, td_error *error)
{
    enum { NATIVE, INT64 };
    static const char *const types[] = {[NATIVE] = "native", [INT64] = "INT64", NULL};
    int type = NATIVE;
    *asked = (td_interface_settings){0};
    const td_setting fields[] = {
        {TD_INTEGER_OUTPUTS_KEY, TD_SETTING_CHOICE, &type, .choices = types},
        {TD_OPTIONAL_INPUTS_KEY, TD_SETTING_ARRAY, &asked->optional_inputs},
    };
    TD_TRY(td_settings_take(settings, fields, TD_COUNT(fields), &asked->taken, error));
    asked->gives_int64 = type == INT64;
    return TD_OK;
}

static td_code hide_other_inputs(td_interface *interface, json_t *names, td_error *error)
{
    bool is_named[TD_MAX_TENSORS] = {false};
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "'" TD_OPTIONAL_INPUTS_KEY "' must be a list of names");
        const size_t slot = td_spec_slot(interface->inputs, interface->input_count, name);
        if (slot == interface->input_count)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "'" TD_OPTIONAL_INPUTS_KEY "' names '%.100s', but the model has no such input",
                           name);
        is_named[slot] = true;
    }
    size_t kept = 0;
    for (size_t slot = 0; slot < interface->input_count; slot++)
        if (!interface->inputs[slot].optional || is_named[slot])
            interface->inputs[kept++] = interface->inputs[slot];
    interface->input_count = kept;
    return TD_OK;
}

td_code td_interface_adapt(td_interface *interface, const td_interface_settings *asked, td_error *error)
{
    for (size_t i = 0; asked->gives_int64 && i < interface->output_count; i++) {
        td_dtype *dtype = &interface->outputs[i].dtype;
        if (*dtype == TD_BOOL || td_dtype_is_integer(*dtype))
            *dtype = TD_INT64;
    }
    return asked->optional_inputs ? hide_other_inputs(interface, asked->optional_inputs, error) : TD_OK;
}

td_code td_interface_convert(const td_interface *interface, td_event *event)
{
    for (size_t i = 0; i < event->output_count; i++) {
        const td_tensor_spec *spec = &interface->outputs[i];
        const td_tensor native = event->outputs[i];
        event->outputs[i].dtype = spec->dtype;
        if (native.dtype == spec->dtype || !native.data)
            continue;
        void *owned = td_event_owns_output(event, i) ? (void *)native.data : NULL;
        void *values = td_event_allocate_output(event, i);
        const td_code code =
            values ? td_input_convert(&native, spec->dtype, values, &event->error) : event->error.code;
        free(owned);
        TD_TRY(code);
    }
    return TD_OK;
}
