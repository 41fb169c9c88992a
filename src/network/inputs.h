/* Reads a stage's inputs, such as "e1", "source(x0)", "sum_in(e1)" and "weighted_in(x0, w1)". */
#ifndef TD_SRC_NETWORK_INPUTS_H
#define TD_SRC_NETWORK_INPUTS_H

#include <jansson.h>

#include "src/network/network.h"

typedef enum { TD_AT_SOURCE, TD_AT_TARGET, TD_AT_ROW } td_input_place;

typedef struct {
    int value;
    td_term term;
    td_input_place place;
    int edge_weights; /* a value, or TD_NO_VALUE */
} td_stage_input;

typedef struct {
    td_stage_input list[TD_MAX_TERMS];
    int count, width;
    td_domain domain; /* of the stage */
} td_stage_inputs;

/* `names` maps the name of each value so far to its index in `values`. */
td_code td_stage_inputs_read(json_t *list, json_t *names, const td_value *values, td_stage_inputs *inputs,
                             td_error *error);

#endif
