#include "src/fit/geometry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static td_fit_surface describe_surface(const td_detector_layer *layer)
{
    const float least = 1e-6F; /* mm^2, since a detector file may give a resolution of 0 */
    const float var_other = fmaxf(layer->resolution[1] * layer->resolution[1], least);
    const float var_depth = layer->depth_error * layer->depth_error;
    const bool is_barrel = layer->is_barrel, is_flat = layer->scattering > 0;
    return (td_fit_surface){
        .position = (is_barrel ? layer->r_min + layer->r_max : layer->z_min + layer->z_max) / 2,
        .ends = {is_barrel ? layer->z_min : layer->r_min, is_barrel ? layer->z_max : layer->r_max},
        .material = is_flat ? layer->scattering : layer->material,
        .max_slant = is_flat ? 1 : TD_MAX_SLANT,
        .phi_shift = layer->phi_shift,
        .var_phi = fmaxf(layer->resolution[0] * layer->resolution[0], least),
        .var_r = is_barrel ? var_depth : var_other,
        .var_z = is_barrel ? var_other : var_depth,
        .is_barrel = is_barrel,
        .is_pixel = layer->is_pixel,
    };
}

/* Gives the first of each block of surfaces a box in r and z about them all, so that kernels can skip a block
 * that a step does not touch. */
static void bound_blocks(td_fit_surface *surfaces, int count)
{
    const float rounding = 1; /* mm added to the box, so that rounding never skips a surface */
    for (int i = 0; i < count; i++) {
        td_fit_surface *first = &surfaces[i - i % TD_SURFACE_BLOCK];
        const td_fit_surface own = surfaces[i];
        if (first == &surfaces[i]) {
            first->block_r[0] = first->block_z[0] = INFINITY;
            first->block_r[1] = first->block_z[1] = -INFINITY;
        }
        float *thin = own.is_barrel ? first->block_r : first->block_z,
              *wide = own.is_barrel ? first->block_z : first->block_r;
        thin[0] = fminf(thin[0], own.position - rounding);
        thin[1] = fmaxf(thin[1], own.position + rounding);
        wide[0] = fminf(wide[0], own.ends[0] - rounding);
        wide[1] = fmaxf(wide[1], own.ends[1] + rounding);
    }
}

static td_code place_field_map(const td_field_map *map, td_device *device, td_placed_geometry *placed,
                               td_error *error)
{
    const size_t bytes = sizeof *map->tesla * (size_t)map->r.count * (size_t)map->z.count;
    TD_TRY(device->ops->keep(device, map->tesla, bytes, &placed->field_map, error));
    placed->geometry.field_map = (td_field_map){placed->field_map, map->r, map->z};
    return TD_OK;
}

static td_code place_dead_modules(const td_detector *detector, td_device *device, td_placed_geometry *placed,
                                  td_error *error)
{
    const size_t bytes = sizeof(td_fit_dead_patch) * (size_t)detector->dead_count;
    td_fit_dead_patch *patches = malloc(bytes);
    if (!patches)
        return td_fail_memory(error);
    for (int i = 0; i < detector->dead_count; i++) {
        const td_dead_patch *dead = &detector->dead[i];
        patches[i] = (td_fit_dead_patch){cosf(dead->phi),
                                         sinf(dead->phi),
                                         cosf(dead->half_phi),
                                         fmaxf(sinf(dead->half_phi), 0),
                                         {dead->ends[0], dead->ends[1]},
                                         detector->layers[dead->layer].is_barrel};
    }
    const td_code code = device->ops->keep(device, patches, bytes, &placed->dead_patches, error);
    free(patches);
    TD_TRY(code);
    TD_TRY(device->ops->keep(device, detector->first_dead, sizeof detector->first_dead, &placed->first_dead,
                             error));
    placed->geometry.dead_patches = placed->dead_patches;
    placed->geometry.first_dead = placed->first_dead;
    return TD_OK;
}

static td_code place_strip_rings(const td_detector *detector, td_device *device, td_placed_geometry *placed,
                                 td_error *error)
{
    int most = 0;
    for (int i = 0; i < detector->layer_count; i++)
        most = TD_MAX(most, detector->layers[i].strip_ring_count);
    if (most == 0)
        return TD_OK;
    td_strip_ring rings[TD_MAX_LAYERS][TD_MAX_STRIP_RINGS] = {0};
    for (int i = 0; i < detector->layer_count; i++) {
        const int count = detector->layers[i].strip_ring_count;
        memcpy(rings[i], detector->layers[i].strip_rings, sizeof **rings * (size_t)count);
        rings[i][TD_MAX(count - 1, 0)].max_r = INFINITY;
    }
    TD_TRY(device->ops->keep(device, rings, sizeof *rings * (size_t)detector->layer_count,
                             &placed->strip_rings, error));
    placed->geometry.strip_rings = placed->strip_rings;
    placed->geometry.most_strip_rings = most;
    return TD_OK;
}

td_code td_fit_geometry_place(const td_detector *detector, td_species particle, td_device *device,
                              td_placed_geometry *placed, td_error *error)
{
    td_fit_surface surfaces[2 * TD_MAX_LAYERS];
    int count = 0;
    for (int i = 0; i < detector->layer_count; i++)
        surfaces[count++] = describe_surface(&detector->layers[i]);
    for (int i = 0; i < detector->support_count; i++)
        surfaces[count++] = describe_surface(&detector->supports[i]);
    bound_blocks(surfaces, count);
    td_field_piece field[TD_MAX_FIELD_POINTS];
    const int pieces = TD_MAX(detector->field_count - 1, 0);
    for (int i = 0; i < pieces; i++) {
        const float *near = detector->field[i], *far = detector->field[i + 1];
        field[i] = (td_field_piece){near[0], far[0] - near[0], (far[1] - near[1]) / (far[0] - near[0])};
    }
    const size_t index_bytes = sizeof *detector->index * detector->volume_limit * detector->layer_limit;
    TD_TRY(device->ops->keep(device, surfaces, sizeof *surfaces * (size_t)count, &placed->surfaces, error));
    TD_TRY(device->ops->keep(device, field, sizeof *field * (size_t)pieces, &placed->field, error));
    TD_TRY(device->ops->keep(device, detector->index, index_bytes, &placed->layer_index, error));
    const float mass = (float)td_species_masses[particle];
    placed->geometry = (td_fit_geometry){placed->surfaces,
                                         placed->field,
                                         placed->layer_index,
                                         count,
                                         pieces,
                                         (int32_t)detector->layer_limit,
                                         detector->field[0][1],
                                         .weakness = td_field_weakness(td_detector_field(detector, 0, 0)),
                                         .ionisation = detector->ionisation,
                                         .mass2 = mass * mass,
                                         .radiates = particle == TD_ELECTRON};
    TD_TRY(place_strip_rings(detector, device, placed, error));
    if (detector->field_map.tesla)
        TD_TRY(place_field_map(&detector->field_map, device, placed, error));
    return detector->dead_count > 0 ? place_dead_modules(detector, device, placed, error) : TD_OK;
}

void td_fit_geometry_evict(td_device *device, td_placed_geometry *placed)
{
    device->ops->discard(device, placed->surfaces);
    device->ops->discard(device, placed->field);
    device->ops->discard(device, placed->layer_index);
    device->ops->discard(device, placed->field_map);
    device->ops->discard(device, placed->dead_patches);
    device->ops->discard(device, placed->first_dead);
    device->ops->discard(device, placed->strip_rings);
}
