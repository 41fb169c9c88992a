/* What a client should know about an answer that is right, but not what it may expect. */
#ifndef TD_SRC_NOTICE_H
#define TD_SRC_NOTICE_H

#include "src/model.h"

/* The name of the reply's parameter. */
#define TD_NOTICE "notice"

typedef struct {
    char text[200]; /* empty if there is nothing to say */
} td_notice;

/* For a checked event: whether it has hits or cells, but too few for a track in the layers where the model
 * starts tracks. */
bool td_is_passed_over(const td_model *model, const td_event *event);

/* For an answered event. It reads none of the inputs' values, so they may be gone. */
td_notice td_notice_of(const td_model *model, const td_event *event);

#endif
