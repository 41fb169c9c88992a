#include "src/core/api/answer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/public.h"
#include "src/core/model.h"

enum { NAME_SIZE = 32 }; /* kinds name their outputs, and none is longer */

struct trackd_answer {
    trackd_tensor outputs[TD_MAX_TENSORS];
    char names[TD_MAX_TENSORS][NAME_SIZE];
    size_t count;
    td_notice notice;
};

trackd_answer *td_answer_take(const td_model *model, td_event *event)
{
    trackd_answer *answer = malloc(sizeof *answer);
    if (!answer)
        return NULL;
    answer->notice = td_notice_of(model, event);
    answer->count = event->output_count;
    for (size_t i = 0; i < answer->count; i++) {
        snprintf(answer->names[i], NAME_SIZE, "%s", event->outputs[i].name);
        answer->outputs[i] = td_tensor_to_public(&event->outputs[i]);
        answer->outputs[i].name = answer->names[i];
    }
    event->output_count = 0;
    return answer;
}

void trackd_answer_free(trackd_answer *answer)
{
    for (size_t i = 0; answer && i < answer->count; i++)
        free((void *)answer->outputs[i].data);
    free(answer);
}

const trackd_tensor *trackd_answer_outputs(const trackd_answer *answer, size_t *count)
{
    *count = answer->count;
    return answer->outputs;
}

const trackd_tensor *trackd_answer_output(const trackd_answer *answer, const char *name)
{
    for (size_t i = 0; i < answer->count; i++)
        if (strcmp(answer->names[i], name) == 0)
            return &answer->outputs[i];
    return NULL;
}

const char *trackd_answer_notice(const trackd_answer *answer)
{
    return answer->notice.text[0] ? answer->notice.text : NULL;
}
