/* libtrackd-engine: runs trackd's models in the caller's own process, on a CPU or a GPU. The library never
 * prints, exits or raises a signal. Its answers are the daemon's, to the last bit, whatever the calling
 * thread's locale and floating-point settings. That thread needs 1 MiB of stack.
 *
 * A function that returns a trackd_status fills in `fault`, which may be NULL, and on failure sets its handle
 * to NULL. Every _free function accepts NULL. Nothing that is passed in is used after the call returns,
 * except handles. */
#ifndef TRACKD_ENGINE_H
#define TRACKD_ENGINE_H

#include "trackd-types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One device, with its threads and scratch memory. Any number of models and threads may share it. It does not
 * survive fork: a child opens its own. */
typedef struct trackd_engine trackd_engine;

/* `device` is "cpu", "cuda:N", or "auto" or NULL for the first GPU if there is one and else the CPU.
 * `threads` is how many the CPU computes with; 0 means one for each CPU that the process may use. */
trackd_status trackd_engine_new(const char *device, int threads, trackd_engine **engine, trackd_fault *fault);
/* Free its models first. */
void trackd_engine_free(trackd_engine *engine);
/* Such as "cpu" or "cuda:0". It lasts as long as the engine. */
const char *trackd_engine_device(const trackd_engine *engine);

/* A model that is ready to run on an engine. Any number of threads may run it at once. */
typedef struct trackd_model trackd_model;

/* `model` is a folder that has a model.json, if it has a slash in it; or else the name of an installed model.
 * On a GPU, this fails unless a trial event gives the CPU's answer. */
trackd_status trackd_model_load(trackd_engine *engine, const char *model, trackd_model **loaded,
                                trackd_fault *fault);
/* No thread may be running it. Its answers stay valid. */
void trackd_model_free(trackd_model *model);

/* What these three return lasts as long as the model. */

/* Its "name", "kind" or "model_hash". Or the sort of event that it "takes": "hits", "cells", "tracks",
 * "graph", "energies", "points" or "bytes". Or the name of its "detector" file, without folder or suffix.
 * NULL if it has no such text. */
const char *trackd_model_text(const trackd_model *model, const char *name);
/* Tensors with no data, in which a size that varies by event is -1. Inputs include the optional ones, unless
 * the model's "optional_inputs" leaves them out. */
const trackd_tensor *trackd_model_inputs(const trackd_model *model, size_t *count);
const trackd_tensor *trackd_model_outputs(const trackd_model *model, size_t *count);

/* The outputs of one event. It never changes, may outlive its model and engine, and owns all that it points
 * to. */
typedef struct trackd_answer trackd_answer;

/* Runs one event on the calling thread, with help from any of the engine's threads that are idle. It waits if
 * the device has as many calls in hand as it can use. The caller frees `*answer`. */
trackd_status trackd_model_run(const trackd_model *model, const trackd_tensor *inputs, size_t input_count,
                               trackd_answer **answer, trackd_fault *fault);

/* One event of a batch. */
typedef struct {
    const trackd_tensor *inputs; /* the caller sets these two */
    size_t input_count;
    trackd_answer *answer; /* NULL on failure. The caller frees it */
    trackd_fault fault;    /* its status is TRACKD_OK on success */
} trackd_batch_event;

/* Runs events together, which is faster on a GPU. Each gets the answer or the fault that it would get alone.
 * Returns the number that failed. */
size_t trackd_model_run_batch(const trackd_model *model, trackd_batch_event *events, size_t count);

void trackd_answer_free(trackd_answer *answer);
/* Every output, in the model's order. */
const trackd_tensor *trackd_answer_outputs(const trackd_answer *answer, size_t *count);
/* NULL if no output has that name. */
const trackd_tensor *trackd_answer_output(const trackd_answer *answer, const char *name);
/* A sentence for the user, if the beam was found away from the detector's or every hit was passed over; or
 * NULL. */
const char *trackd_answer_notice(const trackd_answer *answer);

#ifdef __cplusplus
}
#endif

#endif
