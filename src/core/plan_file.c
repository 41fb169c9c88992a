#include "src/core/plan_file.h"

#include "src/core/settings.h"

/* By value, since an editor may save 1.0 as 1. */
static bool is_same_goal(json_t *a, json_t *b)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (a, key, value) {
        const json_t *other = json_object_get(b, key);
        if (!json_is_number(value) || !json_is_number(other) ||
            json_number_value(value) != json_number_value(other))
            return false;
    }
    return json_is_object(a) && json_object_size(a) == json_object_size(b);
}

td_code td_plan_apply(json_t *plan, json_t *settings, td_error *error)
{
    int format = 0;
    const char *note = NULL;
    json_t *goal = NULL, *planned = NULL;
    const td_setting fields[] = {
        {"format", TD_SETTING_INT, &format, TD_PLAN_FORMAT, TD_PLAN_FORMAT, .required = true},
        {"description", TD_SETTING_STRING, &note},
        {"goal", TD_SETTING_OBJECT, &goal, .required = true},
        {"settings", TD_SETTING_OBJECT, &planned, .required = true},
    };
    TD_TRY(td_settings_read_section(TD_PLAN_FILE, plan, fields, TD_COUNT(fields), error));
    if (!is_same_goal(json_object_get(settings, "goal"), goal))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "the 'goal' is not the one that " TD_PLAN_FILE
                       " was made for; run 'trackctl plan' on the model's folder");
    json_object_del(settings, "goal");
    return json_object_update_recursive(planned, settings) == 0 && json_object_update(settings, planned) == 0
               ? TD_OK
               : td_fail_memory(error);
}
