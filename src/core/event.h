/* One event on its way through the engine. */
#ifndef TD_SRC_CORE_EVENT_H
#define TD_SRC_CORE_EVENT_H

#include <stdbool.h>

#include "common/error.h"
#include "common/tensor.h"
#include "src/core/input_values.h"

enum { TD_MAX_TENSORS = 32 };

/* In a spec's shape: a size that varies by event. Sizes with one letter must be equal. Negative. */
#define TD_DIM(letter) (-(int64_t)(letter))

typedef struct {
    const char *name;
    td_dtype dtype;
    int rank;
    int64_t shape[TD_MAX_RANK];
    bool optional;
    td_dtype other_dtype;  /* a second integer type that the kind reads as it is */
    bool may_be_nonfinite; /* the kind passes over a row with a NaN or an infinity */
} td_tensor_spec;

/* The spec's name, type and shape, with no data. */
td_tensor td_spec_tensor(const td_tensor_spec *spec);

/* What a set of tracks says of the beam line. */
typedef struct {
    bool is_confirmed; /* the tracks surely come from the line that their d0 was measured from */
    bool has_better;   /* more of them pass another line that could be a beam, `shift` away in x and y */
    bool is_elsewhere; /* so many more that it is not chance */
    double shift[2];
    double support; /* about how many pass the line that their d0 was measured from */
} td_beam_fit;

/* Where the beam is taken to be; see src/hits/beam.h. */
typedef struct {
    float spot[3];
    bool is_sought;       /* the next search must measure it */
    int moves;            /* so far */
    double usual_support; /* after a move: that which the first search gave the detector's line */
    td_beam_fit fit;      /* of the last search's tracks */
} td_beam;

/* Set `inputs` and `input_count`, perhaps `wanted` and `room`, zero the rest, then call td_model_check and
 * td_instance_run. */
typedef struct {
    const td_tensor *inputs; /* borrowed */
    size_t input_count;
    /* Borrowed names of outputs; none stands for all. Any other may be left with NULL for its data. */
    const char *const *wanted;
    size_t wanted_count;
    /* Borrowed for as long as `inputs`: td_event_room's bytes, aligned as by malloc. Without it, an integer
     * input must have the model's type. */
    void *room;

    const td_tensor *bound[TD_MAX_TENSORS]; /* the inputs in the model's order; NULL where not given */
    const struct td_hit_batch *sent_hits;   /* the batch's hits on the device, if they were made there */
    td_beam beam;
    bool is_passed_over; /* see src/hits/notice.h */
    int64_t rows;        /* hits, or nodes and edges: the measure by which batches are cut */

    td_tensor outputs[TD_MAX_TENSORS]; /* in the model's order; owned until td_event_release */
    size_t output_count;
    td_error error;
    /* If it failed for want of memory even in a batch of its own: the bytes that it had asked for, and
     * whether it was the budget that refused them. */
    size_t demand;
    bool over_budget;
} td_event;

/* The bytes that td_event_bind needs for integer inputs that are not of the model's types. Mostly 0. */
size_t td_event_room(const td_event *event, const td_tensor_spec *specs, size_t spec_count);
/* Fills `bound`, after checking names, types, shapes, and that every FP32 value is finite. An optional input
 * that is empty or all zeros is not given, whatever its type and shape, since some clients must send every
 * input. An input that is only on the device has NULL for its data. */
td_code td_event_bind(td_event *event, const td_tensor_spec *specs, size_t spec_count);
/* Appends an output whose varying size is `size`, and returns its memory. NULL sets the event's error. */
void *td_event_add_output(td_event *event, const td_tensor_spec *spec, int64_t size);
bool td_event_wants(const td_event *event, const td_tensor_spec *output);
/* Appends an output that has no data. */
void td_event_skip_output(td_event *event, const td_tensor_spec *spec, int64_t size);
/* Gives memory to such an output. NULL sets the event's error. */
void *td_event_allocate_output(td_event *event, size_t index);
/* Frees the outputs. The event can be run again. */
void td_event_release(td_event *event);

#endif
