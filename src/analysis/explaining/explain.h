/* Says why a model does not find a true particle. docs/reference/explain.md describes the method and the
 * reports, which are JSON objects that the caller releases. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_EXPLAIN_H
#define TD_SRC_ANALYSIS_EXPLAINING_EXPLAIN_H

#include "src/core/model.h"
#include "src/datasets/labelled.h"

/* All are borrowed. */
typedef struct {
    const td_model *model;          /* as its folder has it */
    const td_labelled_event *event; /* with its true beam and field settled */
    const td_tensor *inputs;        /* the event's columns, and perhaps beam_spot, as the model takes them */
    size_t input_count;
    void (*show_stage)(const char *name); /* is told of each stage that is looked into; or NULL */
} td_question;

/* Fails unless the model finds seeds or tracks in hits. */
td_code td_check_explainable(const td_model *model, td_error *error);

/* Lists the event's targets that the model does not find. */
td_code td_list_missed(const td_question *question, json_t **report, td_error *error);

/* Finds each cut that loses the particle, and the settings with which it is found. */
td_code td_explain_particle(const td_question *question, uint64_t id, json_t **report, td_error *error);

#endif
