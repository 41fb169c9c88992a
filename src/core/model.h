/* A model folder, read into host memory. It never changes once loaded, so any thread may use it. */
#ifndef TD_SRC_CORE_MODEL_H
#define TD_SRC_CORE_MODEL_H

#include <jansson.h>
#include <limits.h>

#include "src/core/event.h"

#define TD_DEFAULT_MODELS TD_DATA_DIR "/models"

enum { TD_MODEL_FORMAT = 1 };

/* What an event's inputs are, which tells a tool how to read or simulate one. */
typedef enum {
    TD_TAKES_BYTES,
    TD_TAKES_HITS,
    TD_TAKES_CELLS,
    TD_TAKES_TRACKS,
    TD_TAKES_GRAPH,
    TD_TAKES_ENERGIES,
    TD_EVENT_SORTS
} td_event_sort;

/* As a model's metadata spells them. */
extern const char *const td_event_sort_names[TD_EVENT_SORTS];

typedef struct td_kind td_kind;
typedef struct td_intake td_intake;
typedef struct td_cell_intake td_cell_intake;

typedef struct {
    char *name, *folder;
    const td_kind *kind;
    const td_intake *intake; /* NULL if the kind has none */
    const char *kind_name;
    td_event_sort takes;
    char *detector_name; /* of its detector's file, without folder or suffix; or NULL */
    char hash[17];       /* of the settings and every file that they name */
    td_tensor_spec inputs[TD_MAX_TENSORS], outputs[TD_MAX_TENSORS];
    size_t input_count, output_count;
    char *added_names[TD_MAX_TENSORS];
    const struct td_detector *detector; /* of a model that takes hits or cells; the kind owns it */
    bool is_finder, finds_beam;         /* of seeds or tracks; see src/hits/beam.h */
    const int16_t *layer_index;         /* that of its seeder, if it has one */
    td_cell_intake *cells;              /* NULL, unless it makes its hits from fired cells */
    bool host_reads[TD_MAX_TENSORS];    /* by hit column: the kind reads its values on the host */
    void *state;                        /* the kind's */
    uint64_t digest;                    /* the hash so far, while loading */
} td_model;

/* Loads MODELS_DIR/NAME/model.json. */
td_code td_model_load(const char *models_dir, const char *name, td_model **model, td_error *error);
/* Accepts NULL. */
void td_model_free(td_model *model);

/* Checks an event's inputs, with no device. On failure `event->error` names the cause. */
td_code td_model_check(const td_model *model, td_event *event);

/* The name of the reply's parameter that carries a notice. */
#define TD_NOTICE "notice"

/* What a user should know about an answer that is right, but may not be what they expect. */
typedef struct {
    char text[200]; /* empty if there is nothing to say */
} td_notice;

/* For an answered event. It reads none of the inputs' values, so they may be gone. */
td_notice td_notice_of(const td_model *model, const td_event *event);

/* A checked event's input of that name, or NULL if it is not given. */
const td_tensor *td_model_input(const td_model *model, const td_event *event, const char *name);

/* For kinds, while loading: td_file_read and td_file_read_json, relative to the folder and added to the hash.
 */
td_code td_model_read_file(td_model *model, const char *path, char **bytes, size_t *size, td_error *error);
td_code td_model_read_json(td_model *model, const char *path, json_t **object, td_error *error);
/* For kinds, while loading: declares the tensors. */
void td_model_declare(td_model *model, const td_tensor_spec *inputs, size_t input_count,
                      const td_tensor_spec *outputs, size_t output_count);
/* For kinds, after that: makes an input required, adding it with a copy of its name if the model lacks it. */
td_code td_model_require(td_model *model, const td_tensor_spec *input, int *slot, td_error *error);

#endif
