#include "client/trackctl/base/model_needs.h"

#include <string.h>

model_needs needs_of_model(const td_model *model)
{
    model_needs needs = {model->takes, model->detector_name, .inputs.count = model->input_count};
    for (size_t i = 0; i < model->input_count; i++)
        needs.inputs.items[i] = td_spec_tensor(&model->inputs[i]);
    return needs;
}

td_event_sort event_sort_named(const char *name)
{
    int sort = 0;
    while (sort < TD_EVENT_SORTS && !(name && strcmp(name, td_event_sort_names[sort]) == 0))
        sort++;
    return (td_event_sort)sort;
}

td_code check_sort_is_known(const model_needs *needs, td_error *error)
{
    if (needs->takes != UNKNOWN_EVENT_SORT)
        return TD_OK;
    return td_fail(
        error, TD_FAILED_PRECONDITION,
        "the server does not name a sort of event that this trackctl knows, so only .safetensors files "
        "can be sent to the model; use a trackd and a trackctl of the same release");
}
