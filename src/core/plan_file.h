/* A model with a "goal" has its planned settings beside it, in a file that `trackctl plan` writes. */
#ifndef TD_SRC_CORE_PLAN_FILE_H
#define TD_SRC_CORE_PLAN_FILE_H

#include <jansson.h>

#include "common/error.h"

#define TD_PLAN_FILE "plan.json"

/* Replaces the "goal" in model.json's `settings` by those of the plan. What model.json says itself prevails.
 * Fails if the plan was made for another goal. */
td_code td_plan_apply(json_t *plan, json_t *settings, td_error *error);

#endif
