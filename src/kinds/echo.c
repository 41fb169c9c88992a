/* Returns its input, so that transport and scheduling can be measured alone. */
#include "src/core/model.h"
#include "src/core/settings.h"

static const td_tensor_spec data_spec = {"data", TD_UINT8, 1, {TD_DIM('N')}};

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, &data_spec, 1, &data_spec, 1);
    return td_settings_read(settings, NULL, 0, error);
}

static td_code check(const td_model *model, td_event *event)
{
    (void)model;
    event->rows = 1;
    return TD_OK;
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    (void)model, (void)resident, (void)lane;
    for (size_t i = 0; i < count; i++)
        td_event_pass_input(events[i], &data_spec, events[i]->bound[0]);
    return TD_OK;
}

const td_kind td_echo_kind = {.name = "echo", .linear_cost = true, .load = load, .check = check, .run = run};
