#include "src/intake/features.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/detector/locator.h"
#include "src/hits/columns.h"

#define FEATURES "FEATURES"

enum { MAX_FEATURES = 256, NO_FEATURE = -1 };

/* The default of the property FeatureNames of Athena's GNNTrackFinderTritonTool, for which "athena" stands.
 */
// clang-format off
#define CLUSTER_SHAPE(n) \
    "count_" n ",charge_count_" n ",loc_eta_" n ",loc_phi_" n ",localDir0_" n ",localDir1_" n ",localDir2_" n \
    ",lengthDir0_" n ",lengthDir1_" n ",lengthDir2_" n ",glob_eta_" n ",glob_phi_" n ",eta_angle_" n ",phi_angle_" n
static const char athena_names[] =
    "r,phi,z,cluster_x_1,cluster_y_1,cluster_z_1,cluster_x_2,cluster_y_2,cluster_z_2,"
    CLUSTER_SHAPE("1") "," CLUSTER_SHAPE("2")
    ",eta,cluster_r_1,cluster_phi_1,cluster_eta_1,cluster_r_2,cluster_phi_2,cluster_eta_2";
// clang-format on

struct td_feature_intake {
    char *text; /* owns the names */
    const char *names[MAX_FEATURES];
    int count;
    int source[TD_MAX_TENSORS];   /* for each of the model's inputs, the feature of its name, or NO_FEATURE */
    bool is_made[TD_MAX_TENSORS]; /* whether that input comes from the features, in any way */
    size_t made_count;
    int r, phi;          /* the features that give x and y, if those have none of their own */
    td_locator *locator; /* gives volume_id and layer_id, if those have none; or NULL */
};

static int find_feature(const td_feature_intake *intake, const char *name)
{
    for (int i = 0; i < intake->count; i++)
        if (strcmp(intake->names[i], name) == 0)
            return i;
    return NO_FEATURE;
}

td_code td_feature_intake_load(td_model *model, const char *names, td_error *error)
{
    td_feature_intake *intake = model->features = calloc(1, sizeof *intake);
    if (!intake || !(intake->text = strdup(strcmp(names, "athena") == 0 ? athena_names : names)))
        return td_fail_memory(error);
    char *rest = NULL;
    for (char *name = strtok_r(intake->text, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        if (intake->count == MAX_FEATURES)
            return td_fail(error, TD_INVALID_ARGUMENT, "has more than %d names", MAX_FEATURES);
        intake->names[intake->count++] = name;
    }
    return TD_OK;
}

static bool are_features(const td_feature_intake *intake, int slot, int other_slot)
{
    return intake->source[slot] != NO_FEATURE && intake->source[other_slot] != NO_FEATURE;
}

/* Arranges to work out those of the five usual columns that are no features. */
static td_code derive_the_rest(td_feature_intake *intake, const td_detector *detector, td_error *error)
{
    intake->r = intake->phi = NO_FEATURE;
    if (!are_features(intake, TD_HIT_X, TD_HIT_Y)) {
        intake->source[TD_HIT_X] = intake->source[TD_HIT_Y] = NO_FEATURE;
        intake->r = find_feature(intake, "r");
        intake->phi = find_feature(intake, "phi");
    }
    if (intake->source[TD_HIT_Z] == NO_FEATURE ||
        (intake->source[TD_HIT_X] == NO_FEATURE && (intake->r == NO_FEATURE || intake->phi == NO_FEATURE)))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "must be \"athena\", or names with commas between them that include x, y and z, or r, "
                       "phi and z");
    if (are_features(intake, TD_HIT_VOLUME_ID, TD_HIT_LAYER_ID))
        return TD_OK;
    intake->source[TD_HIT_VOLUME_ID] = intake->source[TD_HIT_LAYER_ID] = NO_FEATURE;
    intake->locator = td_locator_new(detector);
    return intake->locator ? TD_OK : td_fail_memory(error);
}

td_code td_feature_intake_declare(td_model *model, td_error *error)
{
    td_feature_intake *intake = model->features;
    if (model->cells)
        return td_fail(error, TD_INVALID_ARGUMENT, "a model that takes cells has no hits to describe");
    for (size_t slot = 0; slot < model->input_count; slot++) {
        const td_tensor_spec *input = &model->inputs[slot];
        const bool is_column = input->shape[0] == TD_DIM('N');
        intake->source[slot] = is_column ? find_feature(intake, input->name) : NO_FEATURE;
        intake->is_made[slot] = slot <= TD_HIT_LAYER_ID || intake->source[slot] != NO_FEATURE;
        intake->made_count += intake->is_made[slot];
        if (!intake->is_made[slot] && !input->optional)
            return td_fail(error, TD_INVALID_ARGUMENT, "lacks '%s', which the model needs", input->name);
    }
    TD_TRY(derive_the_rest(intake, model->detector, error));
    int slot = 0;
    TD_TRY(td_model_require(model, &(td_tensor_spec){FEATURES, TD_FP32, 2, {TD_DIM('N'), intake->count}},
                            &slot, error));
    model->inputs[slot].optional = true;
    return TD_OK;
}

void td_feature_intake_free(td_feature_intake *intake)
{
    if (!intake)
        return;
    free(intake->locator);
    free(intake->text);
    free(intake);
}

const td_tensor *td_features_of(const td_model *model, const td_event *event)
{
    const td_tensor *features =
        model->features ? td_tensor_find(event->inputs, event->input_count, FEATURES) : NULL;
    /* A client that must send every input sends blank features with its columns. */
    const bool is_filler =
        features && td_input_is_blank(features) && td_tensor_find(event->inputs, event->input_count, "x");
    return is_filler ? NULL : features;
}

static bool has_right_form(const td_feature_intake *intake, const td_tensor *features)
{
    return features->dtype == TD_FP32 && features->rank == 2 && features->shape[1] == intake->count &&
           td_tensor_elements(features) >= 0;
}

/* The columns, whose values are all FP32 or INT32, follow this in the room. The other inputs are copied too,
 * so that one list has them all. */
typedef struct {
    td_tensor inputs[2 * TD_MAX_TENSORS];
} unpacked_inputs;

static size_t column_bytes(const td_tensor *features)
{
    return TD_ROUND_UP((size_t)features->shape[0] * sizeof(float), sizeof(max_align_t));
}

size_t td_features_room(const td_model *model, const td_tensor *features)
{
    if (!has_right_form(model->features, features))
        return 0;
    return sizeof(unpacked_inputs) + model->features->made_count * column_bytes(features);
}

static td_code fail_feature(const td_feature_intake *intake, int feature, int64_t row, const char *fault,
                            td_error *error)
{
    return td_fail_at(error, FEATURES, row,
                      "input '" FEATURES "' has a '%.60s' in row %" PRId64 " that is %s",
                      intake->names[feature], row, fault);
}

/* Copies those of a row's features that are the model's inputs. Other features may hold anything. */
static td_code copy_row(const td_model *model, const float *values, int64_t row, void *const *columns,
                        td_error *error)
{
    const float exact_limit = 1 << FLT_MANT_DIG; /* from here on, an id may have been rounded on its way */
    const td_feature_intake *intake = model->features;
    for (size_t slot = 0; slot < model->input_count; slot++) {
        const int feature = intake->source[slot];
        if (!columns[slot] || feature == NO_FEATURE)
            continue;
        const float value = values[feature];
        if (!isfinite(value))
            return fail_feature(intake, feature, row, "not finite", error);
        if (model->inputs[slot].dtype == TD_FP32)
            ((float *)columns[slot])[row] = value;
        else if (fabsf(value) < exact_limit && value == (float)(int32_t)value)
            ((int32_t *)columns[slot])[row] = (int32_t)value;
        else
            return fail_feature(intake, feature, row, "no whole number that FP32 holds exactly", error);
    }
    return TD_OK;
}

// NOLINTBEGIN(clang-analyzer-core.NullDereference): td_feature_intake_declare always makes these columns
static td_code derive_row(const td_model *model, const float *values, int64_t row, void *const *columns,
                          td_error *error)
{
    const td_feature_intake *intake = model->features;
    float *x = (float *)columns[TD_HIT_X] + row, *y = (float *)columns[TD_HIT_Y] + row;
    const float z = ((const float *)columns[TD_HIT_Z])[row];
    if (intake->r != NO_FEATURE) {
        const double r = values[intake->r], phi = values[intake->phi];
        if (!isfinite(r + phi))
            return fail_feature(intake, isfinite(r) ? intake->phi : intake->r, row, "not finite", error);
        *x = (float)(r * cos(phi));
        *y = (float)(r * sin(phi));
    }
    if (!intake->locator)
        return TD_OK;
    const int layer = td_locator_find(intake->locator, *x, *y, z);
    if (layer < 0)
        return td_fail_at(
            error, FEATURES, row,
            "the hit in row %" PRId64 " is at r = %g, z = %g, far from every layer; lengths must "
            "be in mm, and the model's detector and '" TD_FEATURE_NAMES_KEY "' must be the client's",
            row, hypotf(*x, *y), z);
    ((int32_t *)columns[TD_HIT_VOLUME_ID])[row] = model->detector->layers[layer].volume_id;
    ((int32_t *)columns[TD_HIT_LAYER_ID])[row] = model->detector->layers[layer].layer_id;
    return TD_OK;
}
// NOLINTEND(clang-analyzer-core.NullDereference)

static bool is_made(const td_model *model, const char *name)
{
    const size_t slot = td_spec_slot(model->inputs, model->input_count, name);
    return slot < model->input_count && model->features->is_made[slot];
}

/* Lists the event's inputs that go on to the kind as they are. */
static td_code pass_others(const td_model *model, const td_tensor *features, td_event *event,
                           td_tensor *inputs, size_t *count)
{
    for (const td_tensor *input = event->inputs; input < event->inputs + event->input_count; input++) {
        const bool is_replaced = is_made(model, input->name);
        if ((is_replaced && !td_input_is_blank(input)) ||
            (input != features && strcmp(input->name, FEATURES) == 0))
            return td_fail_at(&event->error, FEATURES, TD_NO_ROW, "input '%s' is given beside '" FEATURES "'",
                              input->name);
        if (input != features && !is_replaced)
            inputs[(*count)++] = *input;
    }
    return TD_OK;
}

td_code td_features_bind(const td_model *model, const td_tensor *features, td_event *event)
{
    const td_feature_intake *intake = model->features;
    if (!has_right_form(intake, features))
        return td_fail_at(&event->error, FEATURES, TD_NO_ROW,
                          "input '" FEATURES "' must be FP32 of shape [N, %d], with a column for each of the "
                          "model's '" TD_FEATURE_NAMES_KEY "'",
                          intake->count);
    if (!event->room || event->input_count > TD_MAX_TENSORS)
        return td_fail(&event->error, TD_INVALID_ARGUMENT, "there is no room to unpack '" FEATURES "'");
    unpacked_inputs *unpacked = event->room;
    char *room = (char *)(unpacked + 1);
    void *columns[TD_MAX_TENSORS] = {NULL};
    size_t count = 0;
    for (size_t slot = 0; slot < model->input_count; slot++) {
        if (!intake->is_made[slot])
            continue;
        const td_tensor_spec *spec = &model->inputs[slot];
        unpacked->inputs[count++] = (td_tensor){spec->name, spec->dtype, 1, {features->shape[0]}, room};
        columns[slot] = room;
        room += column_bytes(features);
    }
    TD_TRY(pass_others(model, features, event, unpacked->inputs, &count));
    for (int64_t row = 0; row < features->shape[0]; row++) {
        const float *values = (const float *)features->data + row * intake->count;
        TD_TRY(copy_row(model, values, row, columns, &event->error));
        TD_TRY(derive_row(model, values, row, columns, &event->error));
    }
    td_event view = {unpacked->inputs, count, .room = room};
    td_event_bind(&view, model->inputs, model->input_count);
    memcpy(event->bound, view.bound, sizeof view.bound);
    event->error = view.error;
    return event->error.code;
}

td_code td_features_blame(const td_model *model, td_error *error)
{
    return is_made(model, error->tensor) ? td_error_place(error, FEATURES, error->row) : error->code;
}
