/* The tables that tell the seeder's kernels which layers to look at. */
#ifndef TD_SRC_SEEDS_LINKS_H
#define TD_SRC_SEEDS_LINKS_H

#include "src/seeds/seeder.h"

/* After the layers, the pairs and the cuts. `zones` is the setting "middle_zones", or NULL for whole layers.
 */
td_code td_seeder_set_up_links(td_seeder *seeder, json_t *zones, td_error *error);
/* After the layers: lists the layers that a chain may meet next. */
td_code td_seeder_set_up_successors(td_seeder *seeder, td_error *error);

/* Whether the settings let a middle layer look in that direction to a partner. Both are the seeder's own. */
bool td_seeder_may_link(const td_seeder *seeder, int middle, int partner, td_direction direction);

#endif
