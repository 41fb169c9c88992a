/* A tracking detector, as a list of layers in a solenoid field. */
#ifndef TD_SRC_DETECTOR_H
#define TD_SRC_DETECTOR_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

enum { TD_MAX_LAYERS = 512 };

/* Lengths in mm. The extents bound every hit of the layer, module thickness and stagger included. */
typedef struct {
    int volume_id, layer_id;
    bool is_barrel; /* or else a disc, or one ring of a disc */
    bool is_pixel;  /* or else strips */
    float r_min, r_max, z_min, z_max;
} td_detector_layer;

typedef struct {
    td_detector_layer *layers;
    int layer_count;
} td_detector;

td_code td_detector_parse(json_t *object, td_detector **detector, td_error *error);
/* Accepts NULL. */
void td_detector_free(td_detector *detector);

/* The layer's index, or -1. Constant time. */
int td_detector_find_layer(const td_detector *detector, int32_t volume_id, int32_t layer_id);
/* The field that bends a track at this z, in tesla. */
float td_detector_field(const td_detector *detector, float z);

/* The required hit columns, `count` rows each. */
typedef struct {
    const float *x, *y, *z;
    const int32_t *volume_id, *layer_id;
    int64_t count;
} td_hit_columns;

/* Fails, naming the row, on a layer that the detector does not have, or on a hit far from its layer. */
td_code td_detector_check_hits(const td_detector *detector, const td_hit_columns *hits, td_error *error);

#endif
