/* The last steps of loading a seeder: the lists that tell its kernels which layers to search. A "link" names
 * a layer in which some of a layer's middle hits seek partners. A "successor" is a layer that a chain of hits
 * may meet next. */
#ifndef TD_SRC_SEEDS_LINKS_H
#define TD_SRC_SEEDS_LINKS_H

#include "src/seeds/seeder.h"

/* Lists the links, once the layers, pairs and cuts are set. `zones` is the model's "middle_zones". If it is
 * NULL, each middle layer is linked as a whole to every layer that td_seeder_may_link allows. */
td_code td_seeder_set_up_links(td_seeder *seeder, json_t *zones, td_error *error);

/* Lists each layer's successors, inwards and outwards, once the layers and cuts are set. They are the layers
 * next to it on straight lines from the beam. Without chaining, the lists are empty. */
td_code td_seeder_set_up_successors(td_seeder *seeder, td_error *error);

/* Whether hits on the layer `middle` may seek partners on the layer `partner`, in this direction. Both index
 * the seeder's layers. It is false if the settings forbid the pair, or if the layers' places rule out every
 * doublet. */
bool td_seeder_may_link(const td_seeder *seeder, int middle, int partner, td_direction direction);

#endif
