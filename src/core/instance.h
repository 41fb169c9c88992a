/* An instance is a model whose weights and tables have been copied to one device, ready to run events. */
#ifndef TD_SRC_CORE_INSTANCE_H
#define TD_SRC_CORE_INSTANCE_H

#include "src/core/model.h"
#include "src/device/device.h"

typedef struct td_instance td_instance;

/* The model and the device must outlive the instance. On any device but the CPU, this fails unless a
 * start-up event gives the CPU's answer. */
td_code td_instance_create(const td_model *model, td_device *device, td_instance **instance, td_error *error);
/* Accepts NULL. */
void td_instance_free(td_instance *instance);

/* What a run showed about its device. Each event has its own error besides. */
typedef struct {
    td_error fault; /* set if a GPU failed, and so cannot be trusted. Unfinished events have this error too */
    bool is_wrong;  /* the GPU gave a wrong answer, so the finished events' answers must be dropped too */
    bool ran_short; /* memory ran out at least once, even if smaller batches then fitted */
} td_run_report;

/* Runs events that passed td_model_check, on a lane of the instance's device. Each ends with all of its
 * outputs or with its own error. Several lanes may run one instance at once. */
td_run_report td_instance_run(const td_instance *instance, td_lane *lane, td_event *const *events,
                              size_t count);

/* Runs the start-up event again, on a lane of a GPU, and fails unless it gives the CPU's answer. */
td_code td_instance_check(const td_instance *instance, td_lane *lane, td_error *error);

/* Whether two answers to one event, from any two devices, agree as closely as the model's kind promises.
 * Their outputs must have the kind's own types. */
bool td_answers_agree(const td_model *model, const td_event *a, const td_event *b);

#endif
