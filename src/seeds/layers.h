/* Two steps of loading a seeder: choosing which of the detector's layers it uses, and which of those a
 * doublet may join. */
#ifndef TD_SRC_SEEDS_LAYERS_H
#define TD_SRC_SEEDS_LAYERS_H

#include "src/seeds/seeder.h"

/* Where each layer's errors and material come from. */
typedef enum { TD_ERRORS_OF_SETTINGS, TD_ERRORS_OF_DETECTOR } td_seed_errors;

/* A model's settings that concern layers. The JSON is borrowed. */
typedef struct {
    json_t *used, *middle, *prompt; /* "layers", "middle_layers" and "prompt_layers"; each may be NULL */
    bool has_zones; /* it has "middle_zones", which replace the detector's middle layers and pairs */
    float barrel_errors[2], disc_errors[2]; /* mm: a hit's errors in r and z */
    td_seed_errors errors;
} td_seed_layer_settings;

/* Sets the seeder's layers and their indices. Its detector and cuts must be set already. Fails unless there
 * are three layers, of which one holds middle hits. */
td_code td_seeder_set_up_layers(td_seeder *seeder, const td_seed_layer_settings *settings, td_error *error);

/* Sets `pairs`, once the layers are set. `own` is the model's "layer_pairs". If it is NULL, a model without
 * zones takes the detector's list. With no list, any two layers are a pair. */
td_code td_seeder_set_up_pairs(td_seeder *seeder, json_t *own, bool has_zones, td_error *error);

#endif
