/* The stages at which each kind of finder can lose a particle, and the settings that loosen each. This says
 * only which way is looser. What a setting does is found by running the finder. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_STAGES_H
#define TD_SRC_ANALYSIS_EXPLAINING_STAGES_H

#include <jansson.h>

#include "src/analysis/explaining/watch.h"

/* What a cut limits, if the particle's truth shows that. That of the species is a word, and not a number. */
typedef enum { TD_OF_OTHER, TD_OF_PT, TD_OF_D0, TD_OF_Z0, TD_OF_ETA, TD_OF_SPECIES } td_cut_quantity;

typedef struct {
    const char *key;    /* in model.json, after its section and a dot if it has one */
    const char *reason; /* why a particle fails it */
    double loosest;     /* the furthest that it is moved; it is looser upwards unless `is_least` */
    bool is_least;
    td_cut_quantity quantity;
    int element; /* in a setting that is a list of numbers, the place from 1; or else 0 */
    /* If not NULL, `key` is a list of objects, and the cut is this key in each of those that has it. */
    const char *entry_key;
    bool is_only_in_last; /* of those objects */
    bool is_capped;       /* it may not be above the cut before it in the table */
    bool is_whole;        /* it is a count */
    const char *stage;    /* a finer name than its stage's, or NULL */
} td_cut;

/* Which lists of layers a stage may have entries added to. */
typedef enum { TD_NO_LISTS, TD_SEEDER_LISTS, TD_TUPLET_LISTS } td_layer_lists;

typedef struct {
    const char *name;
    const char *failure; /* what it means for a particle to be lost here */
    td_checkpoint checkpoint;
    const td_cut *cuts; /* the likelier first; they end with one that has no key */
    /* Its cuts look at no hits but the particle's, so it is tried on those alone, with the next stage's cuts
     * at their loosest. */
    bool is_alone;
    td_layer_lists lists;
    const char *section; /* of model.json that has its keys, or NULL for the top */
} td_finder_stage;

enum { TD_MAX_FINDER_STAGES = 6 };

/* Fills in a model's stages, in order, and returns their number; or 0 if its kind finds neither seeds nor
 * tracks. `settings` are its model.json. */
int td_finder_stages(const char *kind, json_t *settings, td_finder_stage stages[TD_MAX_FINDER_STAGES]);

#endif
