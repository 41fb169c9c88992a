/* Makes a trackd_answer. */
#ifndef TD_SRC_CORE_API_ANSWER_H
#define TD_SRC_CORE_API_ANSWER_H

#include "src/core/api/trackd-engine.h"
#include "src/core/model.h"

/* Takes over the outputs of an answered event. NULL if memory runs out, and the event then keeps them. */
trackd_answer *td_answer_take(const td_model *model, td_event *event);

#endif
