/* Which of a detector's layers a seeder uses, and which of those it pairs. */
#ifndef TD_SRC_SEEDS_LAYERS_H
#define TD_SRC_SEEDS_LAYERS_H

#include "src/seeds/seeder.h"

typedef struct {
    json_t *used, *middle, *prompt;
    bool has_zones;                         /* which replace the detector's middle layers and pairs */
    float barrel_errors[2], disc_errors[2]; /* r, z */
} td_seed_layer_settings;

td_code td_seeder_set_up_layers(td_seeder *seeder, const td_seed_layer_settings *settings, td_error *error);
/* After the layers. A NULL list means the detector's, or else every pair. */
td_code td_seeder_set_up_pairs(td_seeder *seeder, json_t *own, bool has_zones, td_error *error);

#endif
