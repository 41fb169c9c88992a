/* A model with a "goal" has its planned settings beside it, in a file that `trackctl plan` writes. */
#ifndef TD_SRC_CORE_PLAN_FILE_H
#define TD_SRC_CORE_PLAN_FILE_H

#include <jansson.h>

#include "common/error.h"

#define TD_PLAN_FILE "plan.json"

/* The "format" that a plan.json must state. */
enum { TD_PLAN_FORMAT = 1 };

/* Replaces the "goal" in `settings`, which are model.json's, by the plan's settings. Where both have a key,
 * model.json wins. Fails if the plan was made for another goal. */
td_code td_plan_apply(json_t *plan, json_t *settings, td_error *error);

#endif
