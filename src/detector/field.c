/* Looks up a detector's magnetic field. */
#include <math.h>
#include <stddef.h>

#include "src/detector/detector.h"

int td_field_axis_interval(td_field_axis axis, float value, float *share)
{
    const float place = fminf(fmaxf((value - axis.start) * axis.per_mm, 0), (float)(axis.count - 1));
    const int cell = TD_MIN((int)place, axis.count - 2);
    *share = place - (float)cell;
    return cell;
}

static float between(float from, float to, float share)
{
    return from + share * (to - from);
}

static float field_from_map(const td_field_map *map, float r, float z)
{
    float in_r, in_z;
    const ptrdiff_t row = td_field_axis_interval(map->z, map->z.start < 0 ? z : fabsf(z), &in_z);
    const float *near = map->tesla + row * map->r.count + td_field_axis_interval(map->r, r, &in_r),
                *far = near + map->r.count;
    return between(between(near[0], near[1], in_r), between(far[0], far[1], in_r), in_z);
}

float td_detector_field(const td_detector *detector, float r, float z)
{
    if (detector->field_map.tesla)
        return field_from_map(&detector->field_map, r, z);
    const float distance = fabsf(z);
    if (distance <= detector->field[0][0])
        return detector->field[0][1];
    for (int i = 1; i < detector->field_count; i++) {
        const float *near = detector->field[i - 1], *far = detector->field[i];
        if (distance < far[0])
            return near[1] + (far[1] - near[1]) * (distance - near[0]) / (far[0] - near[0]);
    }
    return detector->field[detector->field_count - 1][1];
}

float td_field_weakness(float tesla)
{
    return fmaxf(1 - fabsf(tesla) / TD_WEAK_FIELD, 0);
}
