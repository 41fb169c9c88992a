/* The notices that a model of hits gives: that the beam was found elsewhere, that the event was crowded, or
 * that it could use no hit. */
#ifndef TD_SRC_HITS_NOTICE_H
#define TD_SRC_HITS_NOTICE_H

#include "src/core/model.h"

/* For a checked event: whether it has hits or cells, but too few for a track in the layers where the model
 * starts tracks. */
bool td_is_passed_over(const td_model *model, const td_event *event);

/* For a bound event: whether it is to be run with the model's settings for crowded events. */
bool td_is_crowded(const td_model *model, const td_event *event);

/* td_notice_of, for a model of hits. */
td_notice td_hits_notice(const td_model *model, const td_event *event);

#endif
