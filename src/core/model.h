/* A model: a folder of settings and weights, read into host memory. It never changes once it is loaded, so
 * any thread may use it. To run it on a device, make an instance of it (src/core/instance.h). */
#ifndef TD_SRC_CORE_MODEL_H
#define TD_SRC_CORE_MODEL_H

#include <jansson.h>
#include <limits.h>

#include "src/core/interface.h"
#include "src/core/kind.h"

#define TD_DEFAULT_MODELS TD_DATA_DIR "/models"

/* The "format" that a model.json must state. */
enum { TD_MODEL_FORMAT = 1 };

/* The sort of event that a model takes, which tells a tool how to read or simulate one. */
typedef enum {
    TD_TAKES_BYTES,
    TD_TAKES_HITS,
    TD_TAKES_CELLS,
    TD_TAKES_TRACKS,
    TD_TAKES_GRAPH,
    TD_TAKES_ENERGIES,
    TD_TAKES_POINTS,
    TD_EVENT_SORTS
} td_event_sort;

/* The name of each sort of event in a model's metadata. */
extern const char *const td_event_sort_names[TD_EVENT_SORTS];

typedef struct td_cell_intake td_cell_intake;
typedef struct td_feature_intake td_feature_intake;

struct td_model {
    char *name, *folder;
    const td_kind *kind;
    const char *kind_name;
    const td_intake *intake; /* steps that run around the kind's own; or NULL */
    void *state;             /* what the kind's `load` made */

    td_event_sort takes;
    td_tensor_spec inputs[TD_MAX_TENSORS], outputs[TD_MAX_TENSORS]; /* as the kind reads and writes them */
    size_t input_count, output_count;
    td_interface interface;            /* as clients see them */
    char *added_names[TD_MAX_TENSORS]; /* owns the names of the inputs that td_model_require added */

    char hash[17];   /* in hexadecimal, of model.json and every file that it names */
    uint64_t digest; /* the hash of the files that have been read so far */

    /* The rest is zero unless the model takes hits or cells. */
    const struct td_detector *detector; /* which the kind's state owns */
    char *detector_name;                /* that of the detector's file, without folder or suffix */
    bool is_finder;                  /* it finds seeds or tracks, and so reports the beam line that it used */
    bool finds_beam;                 /* it checks that line against its tracks (src/hits/beam.h) */
    const int16_t *layer_index;      /* its seeder's table of layers, negative for one not used; or NULL */
    td_cell_intake *cells;           /* NULL, unless it makes its hits from fired cells */
    td_feature_intake *features;     /* NULL, unless it also takes its hits as the matrix FEATURES */
    int crowded_hits;                /* an event with more, in the layers that it uses, is crowded; or 0 */
    td_model *crowded;               /* the same model, with its settings for those (crowding.h); or NULL */
    bool host_reads[TD_MAX_TENSORS]; /* for each hit column, whether the kind reads its values on the host */
};

/* Loads MODELS_DIR/NAME/model.json. The caller frees `*model`, which is NULL on failure. */
td_code td_model_load(const char *models_dir, const char *name, td_model **model, td_error *error);
/* Loads FOLDER/model.json, and names the model after the last part of the path. */
td_code td_model_load_folder(const char *folder, td_model **model, td_error *error);
/* The same, with one set of settings for every event: the usual one, or that for crowded events. The object
 * `changes` is merged into it, key by key, and may be NULL. The model's hash does not cover it. */
td_code td_model_load_changed(const char *folder, bool is_crowded, const json_t *changes, td_model **model,
                              td_error *error);
/* Accepts NULL. The model's instances must have been freed. */
void td_model_free(td_model *model);

/* The bytes that an event's `room` must have. It is 0 if the kind can read its inputs as they are. */
size_t td_model_room(const td_model *model, const td_event *event);
/* Checks an event's inputs, and readies it to be run. It needs no device, so a bad event is refused before it
 * is queued. On failure `event->error` names the cause. */
td_code td_model_check(const td_model *model, td_event *event);

/* The model whose settings a checked event is run with: this one, or its `crowded`. */
static inline const td_model *td_model_for(const td_model *model, const td_event *event)
{
    return event->is_crowded ? model->crowded : model;
}

/* A checked event's input of that name, or NULL if it is not given. */
const td_tensor *td_model_input(const td_model *model, const td_event *event, const char *name);

/* The name of the reply's parameter that carries a notice. */
#define TD_NOTICE "notice"

/* The notice for an answered event. It reads none of the inputs' values, so those may have been freed. */
td_notice td_notice_of(const td_model *model, const td_event *event);

/* The functions below are for a kind's `load`. */

/* Read a file whose path is relative to the model's folder, and add it to the model's hash. The caller frees
 * `*bytes`, or releases `*object`. */
td_code td_model_read_file(td_model *model, const char *path, char **bytes, size_t *size, td_error *error);
td_code td_model_read_json(td_model *model, const char *path, json_t **object, td_error *error);
/* Sets the model's inputs and outputs. The specs are copied, but not their names. */
void td_model_declare(td_model *model, const td_tensor_spec *inputs, size_t input_count,
                      const td_tensor_spec *outputs, size_t output_count);
/* After td_model_declare: makes an input required, and gives its place among the inputs in `*slot`. If the
 * model has no input of that name, one is added. */
td_code td_model_require(td_model *model, const td_tensor_spec *input, int *slot, td_error *error);

#endif
