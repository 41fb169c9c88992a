/* A model's tensors as its clients see them. They are the kind's own, unless model.json adapts them to a
 * client that reads only one integer type, or that must send every input that it is told of. */
#ifndef TD_SRC_CORE_INTERFACE_H
#define TD_SRC_CORE_INTERFACE_H

#include <jansson.h>

#include "src/core/event.h"

/* The keys of model.json that td_interface_take reads. */
#define TD_INTEGER_OUTPUTS_KEY "integer_outputs"
#define TD_OPTIONAL_INPUTS_KEY "optional_inputs"

typedef struct {
    /* An optional input that is left out here is still accepted. The outputs are in the model's order. */
    td_tensor_spec inputs[TD_MAX_TENSORS], outputs[TD_MAX_TENSORS];
    size_t input_count, output_count;
} td_interface;

typedef struct {
    bool gives_int64;
    json_t *optional_inputs; /* the names of those to list, or NULL for all; borrowed from `taken` */
    json_t *taken;
} td_interface_settings;

/* Moves the interface's keys out of a model's settings. The caller releases `taken`, even on failure. */
td_code td_interface_take(json_t *settings, td_interface_settings *asked, td_error *error);
/* Adapts an interface that holds all of a model's tensors. */
td_code td_interface_adapt(td_interface *interface, const td_interface_settings *asked, td_error *error);
/* Converts an answered event's outputs to the interface's types. A failure is left in the event. */
td_code td_interface_convert(const td_interface *interface, td_event *event);

#endif
