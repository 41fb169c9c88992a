/* Parses the inputs of a network's stage, such as "e1", "source(x0)", "sum_in(e1)" and "weighted_in(x0, w1)".
 * docs/reference/networks.md has the grammar. */
#ifndef TD_SRC_NETWORK_INPUTS_H
#define TD_SRC_NETWORK_INPUTS_H

#include <jansson.h>

#include "src/network/network.h"

/* Where a stage on edges reads an input: at the edge's source node or its target node. Every other input is
 * at the stage's own row. */
typedef enum { TD_AT_SOURCE, TD_AT_TARGET, TD_AT_ROW } td_input_place;

typedef struct {
    int value;    /* the one that it reads, as an index into the network's values */
    td_term term; /* what is done with that value, and its width */
    td_input_place place;
    int edge_weights; /* the value that weighs a "weighted_" sum, or TD_NO_VALUE */
} td_stage_input;

typedef struct {
    td_stage_input list[TD_MAX_TERMS];
    int count, width; /* the width is the sum of the inputs' */
    td_domain domain; /* whether the stage has a row for each node or each edge */
} td_stage_inputs;

/* Parses a stage's list of inputs. `names` is a JSON object that gives the index in `values` of each name
 * defined so far. Fails if the inputs mix rows of nodes with rows of edges. */
td_code td_stage_inputs_read(json_t *list, json_t *names, const td_value *values, td_stage_inputs *inputs,
                             td_error *error);

#endif
