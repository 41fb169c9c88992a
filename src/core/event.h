/* One event on its way through the engine: the inputs that it came with, and the outputs or the error that it
 * leaves with. */
#ifndef TD_SRC_CORE_EVENT_H
#define TD_SRC_CORE_EVENT_H

#include <stdbool.h>

#include "common/error.h"
#include "common/tensor.h"
#include "src/core/input_values.h"

/* The most inputs that a model or an event may have, and the most outputs. */
enum { TD_MAX_TENSORS = 32 };

/* In a spec's shape, a size that varies by event, such as TD_DIM('N'). All sizes of an event's inputs that
 * have the same capital letter must be equal. */
#define TD_DIM(letter) (-(int64_t)(letter))

/* What a model demands of one input, or promises of one output. */
typedef struct {
    const char *name;
    td_dtype dtype;
    int rank;
    int64_t shape[TD_MAX_RANK];
    bool optional;
    td_dtype other_dtype;  /* a second integer type that the kind can read without conversion; or 0 */
    bool may_be_nonfinite; /* a NaN or an infinity is no error, since the kind skips its row */
} td_tensor_spec;

/* A tensor with the spec's name, type and shape, and no data. */
td_tensor td_spec_tensor(const td_tensor_spec *spec);
/* The place of the spec that has this name, or `spec_count` if none has. */
size_t td_spec_slot(const td_tensor_spec *specs, size_t spec_count, const char *name);

/* What the tracks of one search say of the beam line that the search assumed (src/hits/beam_fit.h). */
typedef struct {
    bool is_confirmed; /* the tracks surely come from the assumed line */
    bool has_better;   /* more of them pass another line, which could be a beam */
    bool is_elsewhere; /* so many more pass the other line that it is not chance */
    double shift[2];   /* from the assumed line to the other, in x and y; mm */
    double support;    /* about how many tracks pass the assumed line */
} td_beam_fit;

/* Where an event's beam is taken to be, and how far the search for it has come (src/hits/beam.h). */
typedef struct {
    float spot[3];        /* mm */
    bool is_sought;       /* the finder must pass its tracks to td_beam_measure */
    int moves;            /* the times that `spot` has been moved */
    double usual_support; /* once it has moved: the fit's `support` for the detector's own line */
    td_beam_fit fit;      /* from the latest search */
} td_beam;

/* To run an event, set `inputs` and `input_count`, perhaps `wanted` and `room`, and zero the rest. Then call
 * td_model_check, td_instance_run and td_event_release. */
typedef struct {
    const td_tensor *inputs; /* borrowed */
    size_t input_count;
    /* Borrowed names of the outputs that the caller will read; an empty list stands for all. An output that
     * is not wanted keeps its place and shape, but its data may be NULL. */
    const char *const *wanted;
    size_t wanted_count;
    /* Memory for converting inputs to those that the kind reads: td_model_room's bytes, aligned as by malloc,
     * and borrowed for as long as `inputs`. If it is NULL, an input of another type is refused. */
    void *room;
    bool lends_inputs; /* the inputs will outlast the outputs, so an output may be an input itself */

    const td_tensor *bound[TD_MAX_TENSORS]; /* the inputs in the model's order; NULL where not given */
    const struct td_hit_batch *sent_hits;   /* its batch's hits, if they were made from cells on the device */
    td_beam beam;
    bool is_passed_over; /* too few of its hits are in layers where the model starts tracks */
    bool is_crowded;     /* it has more than the model's `crowded_hits` */
    int64_t rows;        /* its size, in units of about one hit, by which batches are limited */
    /* The work that several stages may still do between them, or 0 for no such limit. See td_event_spend. */
    uint64_t work_allowance;

    td_tensor outputs[TD_MAX_TENSORS]; /* in the model's order; owned until td_event_release */
    size_t output_count;
    uint32_t borrowed_outputs; /* bit N is set if output N is an input's memory, and so is not owned */
    td_error error;
    size_t demand; /* the bytes that it asked for, if it lacked memory even in a batch of its own; else 0 */
    bool over_budget; /* that demand was refused by the device's budget, and not by the system */
} td_event;

/* The bytes of `room` that td_event_bind takes. It is 0 if every input has the model's type. */
size_t td_event_room(const td_event *event, const td_tensor_spec *specs, size_t spec_count);
/* Fills `bound`, after checking names, types, shapes, and that every FP32 value is finite. An optional input
 * that is empty or all zeros counts as not given, whatever its type and shape, since some clients must send
 * every input. An input that exists only on the device has NULL for its data. */
td_code td_event_bind(td_event *event, const td_tensor_spec *specs, size_t spec_count);

/* Appends an output, with `size` for the size that varies by event, and returns its memory for the caller to
 * fill. If memory runs out, it sets the event's error and returns NULL. */
void *td_event_add_output(td_event *event, const td_tensor_spec *spec, int64_t size);
/* Appends an output that has an input's values, and copies them unless the event lends its inputs. */
void td_event_pass_input(td_event *event, const td_tensor_spec *spec, const td_tensor *input);
/* Whether the event's caller will read that output. */
bool td_event_wants(const td_event *event, const td_tensor_spec *output);
/* Whether any of a batch's events wants any of these outputs. */
bool td_any_wants(td_event *const *events, size_t count, const td_tensor_spec *outputs, int output_count);
/* Appends an output that has a shape but no data, because it is not wanted. */
void td_event_skip_output(td_event *event, const td_tensor_spec *spec, int64_t size);
/* Gives memory to a skipped output after all. If memory runs out, it sets the event's error and returns NULL.
 */
void *td_event_allocate_output(td_event *event, size_t index);
/* Whether that output has memory of its own. */
bool td_event_owns_output(const td_event *event, size_t index);
enum { TD_SPENT_ALLOWANCE = 1 };
/* The less of a stage's own limit and what the event's allowance buys, at `price` for a unit of its work. */
static inline uint64_t td_event_afford(const td_event *event, uint64_t limit, uint64_t price)
{
    return event->work_allowance && event->work_allowance / price < limit ? event->work_allowance / price
                                                                          : limit;
}
/* Takes work from the event's allowance, if it has one, down to TD_SPENT_ALLOWANCE. */
static inline void td_event_spend(td_event *event, uint64_t work, uint64_t price)
{
    if (event->work_allowance)
        event->work_allowance = work <= (event->work_allowance - 1) / price
                                    ? event->work_allowance - work * price
                                    : TD_SPENT_ALLOWANCE;
}

/* Frees the event's outputs. It can then be run again. */
void td_event_release(td_event *event);

#endif
