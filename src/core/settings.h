/* Reads a JSON object into C variables by a table. A key that is not in the table is an error. */
#ifndef TD_SRC_CORE_SETTINGS_H
#define TD_SRC_CORE_SETTINGS_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

#define TD_NO_LIMIT 1e9 /* for a cut that is off, or a range with no end */

/* Each comment gives the C type of the setting's `target`. */
typedef enum {
    TD_SETTING_BOOL,   /* bool */
    TD_SETTING_INT,    /* int, from `min` to `max` */
    TD_SETTING_FLOAT,  /* float, from `min` to `max`; or, if `count` is set, an array of that many */
    TD_SETTING_DOUBLE, /* double, as for TD_SETTING_FLOAT */
    TD_SETTING_STRING, /* const char *, borrowed from the JSON */
    TD_SETTING_CHOICE, /* int or enum: the index of the string in `choices` */
    TD_SETTING_ARRAY,  /* json_t *, borrowed */
    TD_SETTING_OBJECT, /* json_t *, borrowed */
} td_setting_type;

typedef struct {
    const char *key;
    td_setting_type type;
    void *target; /* keeps its value if the key is absent */
    double min, max;
    int count;
    const char *const *choices; /* ends with NULL */
    bool required;
} td_setting;

/* Reads every key of `object` into its setting's target. A NULL `object` counts as an empty one. */
td_code td_settings_read(json_t *object, const td_setting *settings, size_t count, td_error *error);
/* As td_settings_read, for an object that was found under the key `name`. An error's message starts with that
 * name. */
td_code td_settings_read_section(const char *name, json_t *object, const td_setting *settings, size_t count,
                                 td_error *error);
/* Reads the keys that the table has, and moves them to `*taken`, leaving the rest for another reader. The
 * caller releases `*taken`, even on failure; borrowed values last until then. */
td_code td_settings_take(json_t *object, const td_setting *settings, size_t count, json_t **taken,
                         td_error *error);
/* As td_settings_take, but drops the keys, so the table may have no string, array or object. */
td_code td_settings_take_numbers(json_t *object, const td_setting *settings, size_t count, td_error *error);
/* Reads one JSON value into the setting's target. An error's message calls it by the setting's key. */
td_code td_setting_read(json_t *value, const td_setting *setting, td_error *error);

/* Until it is called with NULL, makes this thread's reads note in the object `record` the value that each
 * number, or list of numbers, ends with. That is its default if the key was absent. The key is "SECTION.KEY"
 * for td_settings_read_section, and the first read of a key is the one that is kept. */
void td_settings_record(json_t *record);

#endif
