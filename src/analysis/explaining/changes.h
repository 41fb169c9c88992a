/* The changes to a model's settings that might get a particle through a stage: a cut that is loosened, or an
 * entry that is added to a list of layers. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_CHANGES_H
#define TD_SRC_ANALYSIS_EXPLAINING_CHANGES_H

#include "src/analysis/explaining/stages.h"

/* A model's settings as they stand. Both are borrowed. */
typedef struct {
    json_t *written; /* its model.json, with its plan and any changes so far */
    json_t *numbers; /* those that its kind read, with their defaults, as td_settings_record gives them */
} td_model_settings;

enum { TD_SETTING_PATH = 96 }; /* bytes */

typedef struct {
    const td_cut *cut;
    char path[TD_SETTING_PATH]; /* the keys that lead to the setting, with dots between */
    json_t *whole;              /* that setting as it stands */
    json_t *added; /* the entry for a list of layers, or the word for the species; NULL for a number */
    int entry;     /* the object that has the number, if the cut has an `entry_key` */
    double current, loosest;
    bool is_suspect; /* the particle's truth is beyond `current` */

    bool is_applied;
    double value;  /* that it has when applied */
    double needed; /* once it is known: the tightest value that the particle passes */
} td_change;

/* Start with it zeroed. It owns the changes' JSON. */
typedef struct {
    td_change *items;
    int count;
} td_change_list;

void td_change_list_release(td_change_list *list);

/* Adds a change for each of the stage's cuts that the model has, at its loosest and not applied. */
td_code td_list_cuts(const td_finder_stage *stage, td_model_settings settings,
                     const td_traced_particle *particle, td_change_list *list, td_error *error);

/* Adds the change that appends `added` to the list `cut->key`, which stands as `whole`. It takes over
 * `added`, for which NULL means that memory ran out. */
td_code td_list_addition(const td_finder_stage *stage, const td_cut *cut, json_t *whole, json_t *added,
                         td_change_list *list, td_error *error);

/* The value that a change gives its cut, which its cap may hold down. */
double td_applied_value(const td_change *change);

/* Writes the changes that are applied into `settings`, which can then be merged into the model.json. A list
 * is written whole, since it replaces the model's. */
td_code td_write_changes(const td_change_list *list, json_t *settings, td_error *error);

#endif
