#include "src/simulation/points.h"

#include "common/array.h"

enum { LAYERS = 50, HALF_WIDTH = 250 /* cm */ };
enum { SHOWERS = 5, NOISE_POINTS = 50 };                                   /* of each collision */
enum { SHOWER_LAYERS = 10, LAYER_POINTS = 19, SHOWER_SIGMA = 3 /* cm */ }; /* of each shower */

typedef struct {
    td_random random;
    float *x, *y, *weight; /* where the next point goes */
    int32_t *layer;
} point_maker;

/* Adds `points` to each of `layers` layers, around a random axis. */
static void add_shower(point_maker *maker, int layers, int points)
{
    const double x = td_random_uniform(&maker->random, -HALF_WIDTH, HALF_WIDTH);
    const double y = td_random_uniform(&maker->random, -HALF_WIDTH, HALF_WIDTH);
    const int first_layer = (int)td_random_uniform(&maker->random, 0, LAYERS - layers + 1);
    for (int i = 0; i < layers * points; i++) {
        *maker->x++ = (float)(x + td_random_normal(&maker->random, SHOWER_SIGMA));
        *maker->y++ = (float)(y + td_random_normal(&maker->random, SHOWER_SIGMA));
        *maker->weight++ = (float)td_random_exponential(&maker->random);
        *maker->layer++ = first_layer + i / points;
    }
}

void *td_simulate_points(const td_simulation *simulation, int pileup, td_tensor columns[TD_POINT_TENSORS])
{
    const int64_t collisions = td_pileup_or_200(pileup), showers = collisions * SHOWERS;
    const int64_t noise = simulation->effects & TD_NOISE ? collisions * NOISE_POINTS : 0;
    const int64_t count = showers * SHOWER_LAYERS * LAYER_POINTS + noise;
    float *block = td_new_array(count, sizeof(float[TD_POINT_TENSORS]));
    if (!block)
        return NULL;
    point_maker maker = {td_event_random(simulation), block, block + count, block + 2 * count,
                         (int32_t *)(block + 3 * count)};
    columns[TD_POINT_X] = (td_tensor){"x", TD_FP32, 1, {count}, maker.x};
    columns[TD_POINT_Y] = (td_tensor){"y", TD_FP32, 1, {count}, maker.y};
    columns[TD_POINT_WEIGHT] = (td_tensor){"weight", TD_FP32, 1, {count}, maker.weight};
    columns[TD_POINT_LAYER] = (td_tensor){"layer", TD_INT32, 1, {count}, maker.layer};
    for (int64_t i = 0; i < showers; i++)
        add_shower(&maker, SHOWER_LAYERS, LAYER_POINTS);
    for (int64_t i = 0; i < noise; i++)
        add_shower(&maker, 1, 1);
    return block;
}
