/* How the ACTS toolkit numbers and shapes the surfaces of a detector, for reading the files that it
 * writes. */
#ifndef TD_SRC_DETECTOR_ACTS_GEOMETRY_H
#define TD_SRC_DETECTOR_ACTS_GEOMETRY_H

#include <stdint.h>

typedef struct {
    int32_t volume_id, layer_id, module_id;
} td_geometry_id;

/* Splits an ACTS geometry id. From its top bit down, it has 8 bits of volume, 8 of boundary, 12 of layer, 8
 * of approach surface, 20 of module, and 8 more that trackd does not use. */
static inline td_geometry_id td_unpack_geometry_id(uint64_t id)
{
    return (td_geometry_id){(int32_t)(id >> 56), (int32_t)(id >> 36 & 0xFFF), (int32_t)(id >> 8 & 0xFFFFF)};
}

/* The values of the column `bounds_type` in ACTS's detectors.csv that trackd tells apart. */
enum {
    TD_ACTS_DISC = 3,
    TD_ACTS_RECTANGLE = 6,
    TD_ACTS_TRAPEZOID = 7,
    TD_ACTS_DISC_TRAPEZOID = 9,
    TD_ACTS_ANNULUS = 11
};

#endif
