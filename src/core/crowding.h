/* A model's second set of settings, for events with so many hits that its usual cuts would drown in chance
 * combinations. docs/models.md describes them. */
#ifndef TD_SRC_CORE_CROWDING_H
#define TD_SRC_CORE_CROWDING_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

#define TD_CROWDED_HITS_KEY "crowded_hits"

/* Takes "crowded_hits" out of a model's settings, giving 0 if it or every "crowded" is absent. With it, this
 * takes the object "crowded" out of the settings and out of each of their sections. If `is_crowded`, each is
 * first merged into what held it. */
td_code td_crowding_take(json_t *settings, bool is_crowded, int *crowded_hits, td_error *error);

#endif
