#include "src/analysis/explaining/changes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "src/detector/species.h"

void td_change_list_release(td_change_list *list)
{
    for (int i = 0; i < list->count; i++) {
        json_decref(list->items[i].whole);
        json_decref(list->items[i].added);
    }
    free(list->items);
    *list = (td_change_list){0};
}

/* Follows all but the last key of `*path`, and leaves that one there. With `creates`, it adds the objects
 * that are missing. */
static json_t *parent_at(json_t *object, const char **path, bool creates)
{
    for (const char *dot = NULL; (dot = strchr(*path, '.')); *path = dot + 1) {
        char key[TD_SETTING_PATH];
        snprintf(key, sizeof key, "%.*s", (int)(dot - *path), *path);
        if (creates && !json_object_get(object, key))
            json_object_set_new(object, key, json_object());
        object = json_object_get(object, key);
    }
    return object;
}

static json_t *setting_at(json_t *object, const char *path)
{
    const json_t *parent = parent_at(object, &path, false);
    return json_object_get(parent, path);
}

static td_change new_change(const td_finder_stage *stage, const td_cut *cut)
{
    td_change change = {cut};
    snprintf(change.path, sizeof change.path, "%s%s%s", stage->section ? stage->section : "",
             stage->section ? "." : "", cut->key);
    return change;
}

static td_code append(td_change_list *list, td_change change, td_error *error)
{
    td_change *items = reallocarray(list->items, (size_t)list->count + 1, sizeof *items);
    if (!items) {
        json_decref(change.added);
        return td_fail_memory(error);
    }
    json_incref(change.whole);
    list->items = items;
    items[list->count++] = change;
    return TD_OK;
}

td_code td_list_addition(const td_finder_stage *stage, const td_cut *cut, json_t *whole, json_t *added,
                         td_change_list *list, td_error *error)
{
    td_change change = new_change(stage, cut);
    change.whole = whole;
    change.added = added;
    return added ? append(list, change, error) : td_fail_memory(error);
}

static bool is_suspect(const td_change *change, const td_traced_particle *particle)
{
    const double prompt_d0 = 0.1; /* mm: a smaller d0 is lost among a triplet's errors */
    switch (change->cut->quantity) {
    case TD_OF_PT:
        return particle->truth->pt < change->current;
    case TD_OF_D0:
        return fabs(particle->perigee.d0) > fmax(change->current, prompt_d0);
    case TD_OF_Z0:
        return fabs(particle->perigee.z0) > change->current;
    case TD_OF_ETA:
        return fabs(particle->truth->eta) > change->current;
    default:
        return false;
    }
}

/* The number that a change moves, or the list of numbers that has it, within the setting `whole`. */
static json_t *numbers_in(const td_change *change, json_t *whole)
{
    const char *key = change->cut->entry_key;
    return key ? json_object_get(json_array_get(whole, (size_t)change->entry), key) : whole;
}

static td_code list_number(td_change change, const td_traced_particle *particle, td_change_list *list,
                           td_error *error)
{
    const td_cut *cut = change.cut;
    const json_t *numbers = numbers_in(&change, change.whole);
    const json_t *number = cut->element ? json_array_get(numbers, (size_t)cut->element - 1) : numbers;
    if (!json_is_number(number))
        return TD_OK;
    change.current = json_number_value(number);
    change.value = change.loosest = (cut->is_least ? fmin : fmax)(cut->loosest, change.current);
    change.is_suspect = is_suspect(&change, particle);
    return append(list, change, error);
}

/* Only an electron's fit differs enough from another's to lose it. */
static td_code list_species(td_change change, const td_traced_particle *particle, td_change_list *list,
                            td_error *error)
{
    enum { ELECTRON = 11 }; /* PDG's number */
    const char *word = td_species_names[TD_ELECTRON], *current = json_string_value(change.whole);
    if (abs(particle->truth->type) != ELECTRON || (current && strcmp(current, word) == 0))
        return TD_OK;
    change.is_suspect = true;
    change.added = json_string(word);
    return change.added ? append(list, change, error) : td_fail_memory(error);
}

td_code td_list_cuts(const td_finder_stage *stage, td_model_settings settings,
                     const td_traced_particle *particle, td_change_list *list, td_error *error)
{
    for (const td_cut *cut = stage->cuts; cut->key; cut++) {
        td_change change = new_change(stage, cut);
        change.whole = setting_at(settings.written, change.path);
        /* A model without chaining has its defaults too, but to write one would turn chaining on. */
        const bool is_turned_off =
            strncmp(cut->key, "chaining.", strlen("chaining.")) == 0 &&
            json_number_value(json_object_get(settings.numbers, "chaining.layers")) == 0;
        if (is_turned_off)
            continue;
        if (cut->quantity == TD_OF_SPECIES)
            TD_TRY(list_species(change, particle, list, error));
        if (!change.whole && !cut->entry_key)
            change.whole = json_object_get(settings.numbers, cut->key);
        const int entries = cut->entry_key ? (int)json_array_size(change.whole) : 1;
        for (change.entry = cut->is_only_in_last ? TD_MAX(entries - 1, 0) : 0; change.entry < entries;
             change.entry++)
            TD_TRY(list_number(change, particle, list, error));
    }
    return TD_OK;
}

double td_applied_value(const td_change *change)
{
    if (!change->cut->is_capped)
        return change->value;
    const td_change *cap = change - 1;
    return fmin(change->value, cap->is_applied ? cap->value : cap->current);
}

/* Returns jansson's status. */
static int write_change(const td_change *change, json_t *settings)
{
    const td_cut *cut = change->cut;
    const char *key = change->path;
    json_t *parent = parent_at(settings, &key, true);
    if (cut->quantity == TD_OF_SPECIES)
        return json_object_set(parent, key, change->added);
    if (!json_object_get(parent, key) && json_object_set_new(parent, key, json_deep_copy(change->whole)) != 0)
        return -1;
    json_t *whole = json_object_get(parent, key);
    if (change->added)
        return json_array_append(whole, change->added);
    const double value = td_applied_value(change);
    json_t *number = value == floor(value) ? json_integer((json_int_t)value) : json_real(value);
    if (cut->element)
        return json_array_set_new(numbers_in(change, whole), (size_t)cut->element - 1, number);
    return cut->entry_key
               ? json_object_set_new(json_array_get(whole, (size_t)change->entry), cut->entry_key, number)
               : json_object_set_new(parent, key, number);
}

td_code td_write_changes(const td_change_list *list, json_t *settings, td_error *error)
{
    for (const td_change *change = list->items; change < list->items + list->count; change++)
        if (change->is_applied && write_change(change, settings) != 0)
            return td_fail_memory(error);
    return TD_OK;
}
