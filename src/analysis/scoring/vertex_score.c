#include "src/analysis/scoring/vertex_score.h"

#include <math.h>

#include "common/array.h"

enum { TARGET_PARTICLES = 3 }; /* the hard primaries that make a collision a target */
/* In mm: how near a collision a vertex must be to match it, and the first vertex to count as the hardest
 * collision. */
static const double match_window = 0.5, hardest_window = 0.2;

typedef struct {
    double z, sum_pt2;
    int hard_particles;
} collision;

static int compare_collisions(const void *left, const void *right)
{
    const collision *a = left, *b = right;
    return (a->z > b->z) - (a->z < b->z);
}

/* Groups the primaries into collisions, by their having exactly the same z. `collisions` needs room for one
 * for each particle. Returns their number. */
static int64_t find_collisions(const td_labelled_event *event, collision *collisions)
{
    int64_t primaries = 0, count = 0;
    for (const td_particle *at = event->particles; at < event->particles + event->particle_count; at++)
        if (td_is_primary(event, at))
            collisions[primaries++] =
                (collision){at->vertex[2], at->pt * at->pt, td_is_hard_primary(event, at)};
    qsort(collisions, (size_t)primaries, sizeof *collisions, compare_collisions);
    for (int64_t i = 0; i < primaries; i++) {
        if (count == 0 || collisions[i].z != collisions[count - 1].z) {
            collisions[count++] = collisions[i];
            continue;
        }
        collisions[count - 1].sum_pt2 += collisions[i].sum_pt2;
        collisions[count - 1].hard_particles += collisions[i].hard_particles;
    }
    return count;
}

typedef struct {
    int targets;
    bool is_near_collision;
} vertex_match;

static void match_collision(const collision *truth, const float *z, int64_t count, vertex_match *matches)
{
    int64_t nearest = -1;
    for (int64_t i = 0; i < count; i++) {
        const double distance = fabs(z[i] - truth->z);
        matches[i].is_near_collision |= distance <= match_window;
        if (distance <= match_window && (nearest < 0 || distance < fabs(z[nearest] - truth->z)))
            nearest = i;
    }
    if (nearest >= 0 && truth->hard_particles >= TARGET_PARTICLES)
        matches[nearest].targets++;
}

static void add_event(const collision *collisions, int64_t collision_count, const float *z, int64_t count,
                      vertex_match *matches, td_vertex_score *score)
{
    const collision *hardest = NULL;
    for (const collision *truth = collisions; truth < collisions + collision_count; truth++) {
        match_collision(truth, z, count, matches);
        if (truth->hard_particles < TARGET_PARTICLES)
            continue;
        score->targets++;
        hardest = !hardest || truth->sum_pt2 > hardest->sum_pt2 ? truth : hardest;
    }
    for (int64_t i = 0; i < count; i++) {
        score->found += matches[i].targets >= 1;
        score->merged += matches[i].targets >= 2;
        score->fakes += !matches[i].is_near_collision;
    }
    score->events++;
    score->vertices += count;
    score->right_hardest += hardest && count > 0 && fabs(z[0] - hardest->z) <= hardest_window;
}

td_code td_score_vertices(const td_labelled_event *event, const float *z, int64_t count,
                          td_vertex_score *score, td_error *error)
{
    collision *collisions = td_new_array(event->particle_count, sizeof *collisions);
    vertex_match *matches = td_new_array(count, sizeof *matches);
    const td_code code = collisions && matches ? TD_OK : td_fail_memory(error);
    if (collisions && matches)
        add_event(collisions, find_collisions(event, collisions), z, count, matches, score);
    free(collisions);
    free(matches);
    return code;
}
