/* What a client should know about an answer that is right, but not what it may expect. */
#ifndef TD_SRC_HITS_NOTICE_H
#define TD_SRC_HITS_NOTICE_H

#include "src/core/model.h"

/* For a checked event: whether it has hits or cells, but too few for a track in the layers where the model
 * starts tracks. */
bool td_is_passed_over(const td_model *model, const td_event *event);

/* For an answered event. It reads none of the inputs' values, so they may be gone. */
td_notice td_hits_notice(const td_model *model, const td_event *event);

#endif
