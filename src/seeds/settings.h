/* Sets up a seeder from a model's settings. docs/reference/seeding.md lists them. */
#ifndef TD_SRC_SEEDS_SETTINGS_H
#define TD_SRC_SEEDS_SETTINGS_H

#include "src/seeds/seeder.h"

/* Fills in a zeroed seeder. `settings` may be NULL, for the defaults. The detector must outlast the seeder.
 * Call td_seeder_release afterwards, even on failure. */
td_code td_seeder_load(td_seeder *seeder, const td_detector *detector, json_t *settings, td_error *error);

/* Frees the seeder's tables, but not the struct. Accepts a zeroed one. */
void td_seeder_release(td_seeder *seeder);

#endif
