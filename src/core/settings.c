#include "src/core/settings.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static td_code fail_type(const td_setting *setting, const char *expected, td_error *error)
{
    return td_fail(error, TD_INVALID_ARGUMENT, "'%s' must be %s", setting->key, expected);
}

static td_code read_number(json_t *value, const td_setting *setting, size_t index, td_error *error)
{
    const bool whole = setting->type == TD_SETTING_INT;
    const double number = json_number_value(value);
    if (!json_is_number(value) || number < setting->min || number > setting->max ||
        (whole && number != floor(number)))
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' must be a %snumber from %.10g to %.10g",
                       setting->key, whole ? "whole " : "", setting->min, setting->max);
    if (whole)
        ((int *)setting->target)[index] = (int)number;
    else if (setting->type == TD_SETTING_FLOAT)
        ((float *)setting->target)[index] = (float)number;
    else
        ((double *)setting->target)[index] = number;
    return TD_OK;
}

static td_code read_numbers(json_t *value, const td_setting *setting, td_error *error)
{
    if (setting->count == 0)
        return read_number(value, setting, 0, error);
    if (json_array_size(value) != (size_t)setting->count)
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' must be a list of %d numbers", setting->key,
                       setting->count);
    for (size_t i = 0; i < json_array_size(value); i++)
        TD_TRY(read_number(json_array_get(value, i), setting, i, error));
    return TD_OK;
}

static td_code read_choice(json_t *value, const td_setting *setting, td_error *error)
{
    const char *given = json_is_string(value) ? json_string_value(value) : NULL;
    char choices[256] = "";
    for (int i = 0; setting->choices[i]; i++) {
        if (given && strcmp(given, setting->choices[i]) == 0) {
            *(int *)setting->target = i;
            return TD_OK;
        }
        const size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", setting->choices[i]);
    }
    if (!given)
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' must be given as one of: %s", setting->key, choices);
    return td_fail(error, TD_INVALID_ARGUMENT, "'%s' is '%.60s', but must be one of: %s", setting->key, given,
                   choices);
}

td_code td_setting_read(json_t *value, const td_setting *setting, td_error *error)
{
    switch (setting->type) {
    case TD_SETTING_BOOL:
        *(bool *)setting->target = json_is_true(value);
        return json_is_boolean(value) ? TD_OK : fail_type(setting, "true or false", error);
    case TD_SETTING_STRING:
        *(const char **)setting->target = json_string_value(value);
        return json_is_string(value) ? TD_OK : fail_type(setting, "a string", error);
    case TD_SETTING_ARRAY:
        *(json_t **)setting->target = value;
        return json_is_array(value) ? TD_OK : fail_type(setting, "a list", error);
    case TD_SETTING_OBJECT:
        *(json_t **)setting->target = value;
        return json_is_object(value) ? TD_OK : fail_type(setting, "an object", error);
    case TD_SETTING_CHOICE:
        return read_choice(value, setting, error);
    default:
        return read_numbers(value, setting, error);
    }
}

static _Thread_local json_t *recorded;

void td_settings_record(json_t *record)
{
    recorded = record;
}

static json_t *number_of(const td_setting *setting, int index)
{
    if (setting->type != TD_SETTING_FLOAT)
        return setting->type == TD_SETTING_INT ? json_integer(((const int *)setting->target)[index])
                                               : json_real(((const double *)setting->target)[index]);
    char digits[32]; /* as it would be written: 0.85, and not 0.85000002 */
    snprintf(digits, sizeof digits, "%.*g", FLT_DIG, ((const float *)setting->target)[index]);
    return json_real(strtod(digits, NULL));
}

static void record_number(const char *section, const td_setting *setting)
{
    char key[128];
    snprintf(key, sizeof key, "%s%s%s", section ? section : "", section ? "." : "", setting->key);
    if (json_object_get(recorded, key) ||
        (setting->type != TD_SETTING_INT && setting->type != TD_SETTING_FLOAT &&
         setting->type != TD_SETTING_DOUBLE))
        return;
    json_t *value = setting->count > 0 ? json_array() : number_of(setting, 0);
    for (int i = 0; i < setting->count; i++)
        json_array_append_new(value, number_of(setting, i));
    json_object_set_new(recorded, key, value);
}

static td_code read_object(const char *section, json_t *object, const td_setting *settings, size_t count,
                           td_error *error)
{
    if (object && !json_is_object(object))
        return td_fail(error, TD_INVALID_ARGUMENT, "must be an object");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        size_t i = 0;
        while (i < count && strcmp(settings[i].key, key) != 0)
            i++;
        if (i == count)
            return td_fail(error, TD_INVALID_ARGUMENT, "unknown key '%.100s'", key);
        TD_TRY(td_setting_read(value, &settings[i], error));
    }
    for (size_t i = 0; i < count; i++)
        if (settings[i].required && !json_object_get(object, settings[i].key))
            return td_fail(error, TD_INVALID_ARGUMENT, "key '%s' is missing", settings[i].key);
    for (size_t i = 0; recorded && i < count; i++)
        record_number(section, &settings[i]);
    return TD_OK;
}

td_code td_settings_read(json_t *object, const td_setting *settings, size_t count, td_error *error)
{
    return read_object(NULL, object, settings, count, error);
}

td_code td_settings_read_section(const char *name, json_t *object, const td_setting *settings, size_t count,
                                 td_error *error)
{
    if (read_object(name, object, settings, count, error) != TD_OK)
        return td_error_context(error, "%s", name);
    return TD_OK;
}

td_code td_settings_take(json_t *object, const td_setting *settings, size_t count, json_t **taken,
                         td_error *error)
{
    *taken = json_object();
    if (!*taken)
        return td_fail_memory(error);
    for (const td_setting *setting = settings; setting < settings + count; setting++) {
        json_t *value = json_object_get(object, setting->key);
        if (value && json_object_set(*taken, setting->key, value) != 0)
            return td_fail_memory(error);
        json_object_del(object, setting->key);
    }
    return td_settings_read(*taken, settings, count, error);
}

td_code td_settings_take_numbers(json_t *object, const td_setting *settings, size_t count, td_error *error)
{
    json_t *taken = NULL;
    const td_code code = td_settings_take(object, settings, count, &taken, error);
    json_decref(taken);
    return code;
}
