#include "src/core/crowding.h"

#include "src/core/settings.h"

static td_code take_section(json_t *section, bool is_crowded, td_error *error)
{
    /* These decide what an event is, and so come before any look at its hits. */
    static const char *const shared[] = {"kind",          "detector", "cells",
                                         "feature_names", "max_hits", "find_beam"};
    json_t *given = json_object_get(section, "crowded"), *changes = NULL;
    if (!given)
        return TD_OK;
    TD_TRY(td_setting_read(given, &(td_setting){"crowded", TD_SETTING_OBJECT, &changes}, error));
    for (size_t i = 0; i < TD_COUNT(shared); i++)
        if (json_object_get(changes, shared[i]))
            return td_fail(error, TD_INVALID_ARGUMENT, "'crowded' cannot change '%s'", shared[i]);
    json_incref(changes);
    json_object_del(section, "crowded");
    const bool failed = is_crowded && json_object_update_recursive(section, changes) != 0;
    json_decref(changes);
    return failed ? td_fail_memory(error) : TD_OK;
}

td_code td_crowding_take(json_t *settings, bool is_crowded, int *crowded_hits, td_error *error)
{
    *crowded_hits = 0;
    const td_setting field = {TD_CROWDED_HITS_KEY, TD_SETTING_INT, crowded_hits, 1, INT32_MAX};
    TD_TRY(td_settings_take_numbers(settings, &field, 1, error));
    if (*crowded_hits == 0)
        return TD_OK;
    bool has_any = json_object_get(settings, "crowded") != NULL;
    TD_TRY(take_section(settings, is_crowded, error));
    const char *key = NULL;
    json_t *section = NULL;
    json_object_foreach (settings, key, section) {
        has_any |= json_object_get(section, "crowded") != NULL;
        if (take_section(section, is_crowded, error) != TD_OK)
            return td_error_context(error, "%.100s", key);
    }
    *crowded_hits *= has_any;
    return TD_OK;
}
