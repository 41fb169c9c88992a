/* Makes hits from clusters.
 *
 * A pixel cluster is one hit. A strip measures only one coordinate, so strip modules come in stereo pairs, at
 * a small angle to each other. There, a hit is where a cluster on the front crosses one on the back. */
#ifndef TD_KERNELS_CELLS_POINTS_H
#define TD_KERNELS_CELLS_POINTS_H

#include "kernels/cells/args.h"
#include "kernels/vector.h"

typedef struct {
    float position[3];
    float variances[2]; /* mm^2, along the module's u and v */
} td_space_point;

TD_INLINE float td_dot3(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

TD_INLINE void td_cross3(const float a[3], const float b[3], float product[3])
{
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* The first cluster in this group or a later one. */
TD_INLINE int32_t td_first_cluster(const td_cell_args *args, int64_t group)
{
    int32_t low = 0, high = args->cluster_count;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (args->clusters[middle].group < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The variance of a cluster's position along one axis of its module: that of a flat distribution, span^2 /
 * 12. */
TD_INLINE float td_cluster_variance(const td_cell_args *args, const td_cell_module *module,
                                    const td_cluster *cluster, int axis)
{
    const float span = args->errors_from_width ? cluster->length[axis] : module->error_spans[axis];
    return span * span * (1.0F / 12);
}

/* Finds the point on the front strip where a straight line from the beam spot meets both strips. Returns
 * false if that is beyond the end of either, so that one particle cannot have made both. A track that bends
 * crosses the gap at another angle, which moves the point along the strip. So a point up to three standard
 * deviations past an end is kept, at that end. */
TD_INLINE bool td_cross_strips(const td_cell_args *args, const td_cluster *front, const td_cluster *back,
                               const float beam[3], td_space_point *point)
{
    const float sigmas = 3;
    const td_cell_module *a = &args->modules[front->group % args->module_count],
                         *b = &args->modules[a->partner];
    float to_front[3], to_back[3], between[3], front_plane[3], back_plane[3], normal[3];
    for (int i = 0; i < 3; i++) {
        to_front[i] = front->position[i] - beam[i];
        to_back[i] = back->position[i] - beam[i];
        between[i] = back->position[i] - front->position[i];
    }
    td_cross3(to_front, a->axes[1], front_plane);
    td_cross3(to_back, b->axes[1], back_plane);
    td_cross3(a->axes[0], a->axes[1], normal);
    const float along_front = td_dot3(back_plane, between) / td_dot3(back_plane, a->axes[1]);
    const float along_back = -td_dot3(front_plane, between) / td_dot3(front_plane, b->axes[1]);

    const float sine = td_dot3(a->axes[0], b->axes[1]), bend = args->strip_angle * td_dot3(normal, between);
    point->variances[0] = td_cluster_variance(args, a, front, 0);
    point->variances[1] =
        (point->variances[0] + td_cluster_variance(args, b, back, 0) + bend * bend) / (sine * sine);
    const float slack = sigmas * sqrtf(point->variances[1]), half = front->length[1] / 2;
    if (!(fabsf(along_front) <= half + slack && fabsf(along_back) <= back->length[1] / 2 + slack))
        return false;
    const float along = along_front < -half ? -half : along_front > half ? half : along_front;
    for (int i = 0; i < 3; i++)
        point->position[i] = front->position[i] + along * a->axes[1][i];
    return true;
}

/* Writes a hit, with its errors and its cluster's length projected on r and z. It counts the hit as a stray
 * if it is outside its layer, or not finite. */
TD_INLINE void td_write_point(const td_cell_args *args, int32_t hit, const td_cell_module *module,
                              const td_cluster *cluster, const td_space_point *point)
{
    const float x = point->position[0], y = point->position[1], r = sqrtf(x * x + y * y);
    const float inverse = r > 0 ? 1 / r : 0;
    float width = 0, var_r = 0, var_z = 0;
    for (int axis = 0; axis < 2; axis++) {
        const float *direction = module->axes[axis];
        const float in_r = (direction[0] * x + direction[1] * y) * inverse, in_z = direction[2];
        const float length = cluster->length[axis] * fabsf(module->is_barrel ? in_z : in_r);
        width = length > width ? length : width;
        var_r += in_r * in_r * point->variances[axis];
        var_z += in_z * in_z * point->variances[axis];
    }
    if (!TD_IS_INSIDE(module->envelope, x * x + y * y, point->position[2]) ||
        !(width + var_r + var_z < INFINITY))
        td_atomic_add(args->strays, 1);
    const float floats[TD_MADE_FLOATS] = {x, y, point->position[2], width, var_r, var_z};
    const int32_t ids[TD_MADE_IDS] = {module->volume_id, module->layer_id, module->module_id};
    TD_UNROLL
    for (int i = 0; i < TD_MADE_FLOATS; i++)
        args->floats[i][hit] = floats[i];
    TD_UNROLL
    for (int i = 0; i < TD_MADE_IDS; i++)
        args->ids[i][hit] = ids[i];
}

/* Finds the range of clusters on the back of a stereo pair, given a cluster on its front. */
TD_INLINE void td_find_backs(const td_cell_args *args, const td_cluster *front, int32_t range[2])
{
    const int32_t module = front->group % args->module_count;
    const int32_t group = front->group - module + args->modules[module].partner;
    range[0] = td_first_cluster(args, group);
    range[1] = td_first_cluster(args, group + 1);
}

/* Counts the pairs that a front cluster will try, so that an event with too many is refused before any is. */
TD_INLINE void td_count_strip_pairs(const td_cell_args *args, int64_t item)
{
    const td_cluster *cluster = &args->clusters[item];
    if (!args->modules[cluster->group % args->module_count].is_front)
        return;
    int32_t backs[2];
    td_find_backs(args, cluster, backs);
    td_atomic_add64(&args->events[cluster->group / args->module_count].strip_pairs,
                    (uint64_t)(backs[1] - backs[0]));
}

/* Returns the number of a cluster's hits, and writes them if `writes`. */
TD_INLINE int32_t td_make_points(const td_cell_args *args, int32_t item, bool writes)
{
    const td_cluster *cluster = &args->clusters[item];
    const td_cell_module *module = &args->modules[cluster->group % args->module_count];
    const td_cell_event *event = &args->events[cluster->group / args->module_count];
    int32_t backs[2] = {-1, 0}, count = 0; /* a pixel cluster is paired with nothing, once */
    if (module->partner >= 0) {
        if (!module->is_front || event->strip_pairs > event->max_strip_pairs)
            return 0;
        td_find_backs(args, cluster, backs);
    }
    for (int32_t back = backs[0]; back < backs[1]; back++) {
        td_space_point point = {
            {cluster->position[0], cluster->position[1], cluster->position[2]},
            {td_cluster_variance(args, module, cluster, 0), td_cluster_variance(args, module, cluster, 1)}};
        if (back >= 0 && !td_cross_strips(args, cluster, &args->clusters[back], event->beam, &point))
            continue;
        if (writes) {
            const int32_t hit = args->hit_offsets[item] + count;
            td_write_point(args, hit, module, cluster, &point);
            args->hit_clusters[2 * (int64_t)hit] = item - event->first_cluster;
            args->hit_clusters[2 * (int64_t)hit + 1] = back < 0 ? -1 : back - event->first_cluster;
        }
        count++;
    }
    return count;
}

TD_INLINE void td_count_points(const td_cell_args *args, int64_t cluster)
{
    args->hit_offsets[cluster] = td_make_points(args, (int32_t)cluster, false);
}

/* Records where an event's clusters and hits start. One more item records the end of the last event's. */
TD_INLINE void td_tally_points(const td_cell_args *args, int64_t event)
{
    const int32_t first = td_first_cluster(args, event * args->module_count);
    args->events[event].first_cluster = first;
    args->events[event].first_hit = args->hit_offsets[first];
}

TD_INLINE void td_write_points(const td_cell_args *args, int64_t cluster)
{
    td_make_points(args, (int32_t)cluster, true);
}

#endif
