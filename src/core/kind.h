/* A kind is an algorithm that the engine can serve. This is the table of functions that one provides. */
#ifndef TD_SRC_CORE_KIND_H
#define TD_SRC_CORE_KIND_H

#include "src/core/event.h"
#include <jansson.h>

#include "src/device/device.h"

typedef struct td_model td_model; /* see src/core/model.h */

typedef struct {
    const char *name;

    /* Declares the tensors and sets `model->state`. `settings` is model.json less "format" and "kind". */
    td_code (*load)(td_model *model, json_t *settings, td_error *error);
    /* Optional. Frees `model->state`. It is also called after a failed load, if that is set. */
    void (*unload)(void *state);

    /* Refuses an event for what the tensor specs cannot express, such as its size, and sets `event->rows`. */
    td_code (*check)(const td_model *model, td_event *event);

    /* Optional. `place` copies what `run` needs, such as weights, to a device, and `evict` frees that.
     * `evict` is also called after a failed `place`, if `*resident` is set. */
    td_code (*place)(const td_model *model, td_device *device, void **resident, td_error *error);
    void (*evict)(const td_model *model, td_device *device, void *resident);

    /* Gives each checked event its outputs or its own error. A failure of the whole batch is left in
     * `lane->error`, and returned. */
    td_code (*run)(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count);

    /* Optional. Makes the start-up event, on which a GPU must give the CPU's answer before it serves. That
     * event's inputs are added as the outputs of `sample`, which so owns their memory. */
    td_code (*sample)(const td_model *model, td_event *sample);
    /* Optional. Whether two devices' answers to one event are close enough, though their bytes differ. */
    bool (*agree)(const td_model *model, const td_event *a, const td_event *b);

    bool linear_cost; /* its time is at most in proportion to its inputs, whatever they hold */
} td_kind;

enum { TD_MAX_KINDS = 32 };
/* Every kind that a model.json may name, ending with NULL. It is defined in src/kinds/list.c. */
extern const td_kind *const td_kinds[TD_MAX_KINDS + 1];

/* What a user should know about an answer that is right, but may not be what they expect. */
typedef struct {
    char text[200]; /* empty if there is nothing to say */
} td_notice;

/* Steps that several kinds share, and that run around the kind's own. A kind's `load` opts in by setting
 * `model->intake`. All kinds that take hits have the one in src/intake/hit_model.h. */
typedef struct {
    /* After the kind has loaded: may change the model's inputs and outputs. */
    td_code (*declare)(td_model *model, td_error *error);
    /* Also called after a failed load. */
    void (*unload)(td_model *model);

    /* Copies the intake's own tables to a device. The device's `discard` frees `*placed`, if it is set. */
    td_code (*place)(const td_model *model, td_device *device, void **placed, td_error *error);

    /* The bytes of an event's `room` that `check` takes, beyond those of td_event_bind. */
    size_t (*room)(const td_model *model, const td_event *event);

    /* These two are called in place of the kind's, and call those in turn. `check` first binds the inputs. */
    td_code (*check)(const td_model *model, td_event *event);
    td_code (*run)(const td_model *model, const void *placed, const void *resident, td_lane *lane,
                   td_event *const *events, size_t count);

    /* Called before an event's first run on a device, to forget any run on another. */
    void (*begin)(const td_model *model, td_event *event);
    /* Called after each run that succeeded. If it returns true, it has dropped the outputs. */
    bool (*wants_rerun)(const td_model *model, td_event *event);

    /* Called once an event's answer is final, to add outputs that are made from the others. */
    td_code (*finish)(const td_model *model, td_event *event);

    td_notice (*notice)(const td_model *model, const td_event *event);
} td_intake;

#endif
