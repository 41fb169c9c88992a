#include "tests/unit/seed_reference.h"

#include <math.h>
#include <stdlib.h>

#include "tests/support/served.h"

typedef struct {
    int32_t row;
    const td_seed_layer *layer;
    double x, y, z, r, var_r, var_z, width; /* the width is zero if it is not given */
    double occupancy;
} hit;

static double square(double value)
{
    return value * value;
}

static double xy_distance(const hit *a, const hit *b)
{
    return hypot(a->x - b->x, a->y - b->y);
}

static bool suits_cluster(const td_doublet_cuts *cuts, double width, double tau)
{
    const double length = width - cuts->cluster_pitch;
    return fabs(tau) >= cuts->cluster_min_tau * length &&
           fabs(tau) <= cuts->cluster_max_tau[0] + cuts->cluster_max_tau[1] / (width + cuts->cluster_pitch) +
                            cuts->cluster_max_tau[2] * length;
}

static bool is_in_zone(const td_seeder *seeder, const hit *m, const hit *o, td_direction direction)
{
    const int32_t *first = seeder->first_link + 2 * (m->layer - seeder->layers) + direction;
    const double along = m->layer->is_barrel ? m->z : m->r;
    bool found = false;
    for (const td_seed_link *link = seeder->links + first[0]; link < seeder->links + first[1]; link++)
        found |=
            link->layer == o->layer - seeder->layers && along >= link->along[0] && along < link->along[1];
    return found;
}

static bool is_doublet(const td_seeder *seeder, const hit *m, const hit *o, td_direction direction)
{
    const td_doublet_cuts *cuts = &seeder->cuts.doublet;
    const double dr = direction == TD_OUTWARD ? o->r - m->r : m->r - o->r,
                 tau = (o->z - m->z) / (o->r - m->r);
    const hit *in = direction == TD_OUTWARD ? m : o, *out = direction == TD_OUTWARD ? o : m;
    if (!seeder->pairs[(in->layer - seeder->layers) * seeder->layer_count + (out->layer - seeder->layers)] ||
        (seeder->cuts.chain.layers > 0 && !is_in_zone(seeder, m, o, direction)) || dr <= 0 ||
        fabs(m->z - m->r * tau) > seeder->max_z0 + seeder->z0_margin ||
        fabs(asinh(tau)) > seeder->max_eta + seeder->eta_margin)
        return false;
    if (o->layer->is_barrel
            ? dr > cuts->max_barrel_dr[direction]
            : !m->layer->is_barrel && fabsf(o->layer->depth - m->layer->depth) > cuts->max_disc_dz[direction])
        return false;
    if (m->width > 0 && m->layer->is_barrel && o->layer->is_barrel && !suits_cluster(cuts, m->width, tau))
        return false;

    const double s = xy_distance(m, o), length = hypot(s, o->z - m->z), eta = asinh((o->z - m->z) / s);
    const double longest =
        fmin(cuts->max_length, cuts->length_by_eta[0] + cuts->length_by_eta[1] * pow(eta, 2) +
                                   cuts->length_by_eta[2] * pow(eta, 4));
    const double dphi = atan2(o->y, o->x) - atan2(m->y, m->x),
                 min_pt = cuts->min_pt[fabs(tau) >= cuts->forward_tau];
    const double allowance =
        m->layer->is_prompt || dr > cuts->long_dr[direction] ? cuts->long_d0_allowance : cuts->d0_allowance;
    return length >= cuts->min_length && length <= longest && cos(dphi) > 0 &&
           fabs(sin(dphi)) / s <= m->layer->bending / min_pt / 2 + allowance / (m->r * o->r);
}

static bool fit_triplet(const td_seed_cuts *all, const hit *in, const hit *m, const hit *out,
                        reference_seed *seed)
{
    const td_triplet_cuts *cuts = &all->triplet;
    const double s_in = xy_distance(in, m), s_out = xy_distance(m, out), tau_in = (m->z - in->z) / s_in,
                 tau_out = (out->z - m->z) / s_out;
    const double heading_in = atan2(m->y - in->y, m->x - in->x),
                 turn = remainder(atan2(out->y - m->y, out->x - m->x) - heading_in, 2 * M_PI);
    if (fabs(tau_out - tau_in) > cuts->max_dtau || fabs(turn) >= M_PI / 2)
        return false;

    /* The circle, by the law of sines, and its angle to the radius at the middle hit. */
    const double curvature = 2 * sin(turn) / xy_distance(in, out), q_over_pt = -curvature / m->layer->bending;
    const double angle = heading_in + asin(curvature * s_in / 2) - atan2(m->y, m->x);
    const double d0 = m->r * (curvature * m->r / 2 - sin(angle)) / cos(angle);

    const double incidence =
        m->layer->is_barrel ? hypot(1, tau_in) : hypot(1, tau_in) / fmax(fabs(tau_in), 0.25);
    const double scattering =
        square(0.0136) * m->layer->material * (m->layer->inclined_path > 0 ? incidence : 1);
    const double measured =
        square(m->layer->phi_error) * (square(1 / s_in) + square(1 / s_out) + square(1 / s_in + 1 / s_out));
    const double per_turn = 2 / (s_in + s_out) / m->layer->bending,
                 worst = per_turn * sqrt(measured + scattering / square(cuts->min_pt));
    const double softest = fmin(fabs(q_over_pt) + (cuts->margin_sigmas > 0 ? worst : 0), 1 / cuts->min_pt);
    const double dtau_variance = (in->var_z + square(tau_in) * in->var_r) / square(s_in) +
                                 (out->var_z + square(tau_out) * out->var_r) / square(s_out) +
                                 m->var_z * square(1 / s_in + 1 / s_out) +
                                 m->var_r * square(tau_in / s_in + tau_out / s_out) +
                                 scattering * square(softest) * (1 + square(tau_in));
    const double radii = fabs(m->r - s_in) * (m->r + s_out), lever = m->layer->bending * radii / 2,
                 turn_variance = measured + scattering * square(softest);
    *seed = (reference_seed){{in->row, m->row, out->row},
                             q_over_pt,
                             square(per_turn) * turn_variance,
                             d0,
                             square(tau_out - tau_in) / dtau_variance,
                             square(d0)};

    if (all->quality.ranking == TD_RANK_BY_LIKELIHOOD) {
        const double patch = square(s_in * s_out / radii) * (s_in + s_out) *
                             sqrt(turn_variance * dtau_variance) / hypot(1, tau_in);
        seed->quality = seed->breaking_chi2 / 2 + log(2e4 * patch * square(m->occupancy)) +
                        fmin(square(d0 / lever) / seed->q_over_pt_variance / 2, all->quality.max_d0_penalty) +
                        all->quality.pt_penalty * fmin(fabs(q_over_pt + d0 / lever), 2 / cuts->min_pt);
    }
    return seed->breaking_chi2 <= square(cuts->breaking_sigmas) &&
           fabs(q_over_pt) <= 1 / cuts->min_pt + cuts->margin_sigmas * worst &&
           fabs(d0) <= cuts->max_d0 + cuts->margin_sigmas * worst * lever;
}

/* `group` holds the triplets with one inner and middle hit. */
static void confirm(const td_seed_cuts *cuts, const hit *hits, const reference_seed *group, int count,
                    reference_seed *seed)
{
    double penalty = cuts->quality.unconfirmed_penalty;
    for (const reference_seed *other = group; other < group + count; other++) {
        const double difference = fabs(other->q_over_pt - seed->q_over_pt),
                     chi2 = square(difference) / (other->q_over_pt_variance + seed->q_over_pt_variance);
        if (fabsf(hits[other->hits[2]].layer->depth - hits[seed->hits[2]].layer->depth) >
                cuts->confirmation.layer_gap &&
            (difference <= cuts->confirmation.max_dq_over_pt || chi2 <= square(cuts->confirmation.sigmas))) {
            seed->confirmed = true;
            penalty =
                cuts->quality.ranking == TD_RANK_BY_D0 ? 0 : fmin(penalty, (chi2 + other->breaking_chi2) / 2);
        }
    }
    seed->quality += penalty;
}

static int by_quality(const void *a, const void *b)
{
    const double first = ((const reference_seed *)a)->quality, second = ((const reference_seed *)b)->quality;
    return (first > second) - (first < second);
}

/* `best` has room for one more than the seeds that a middle hit may keep. */
static int search_middle(const td_seeder *seeder, const hit *hits, int hit_count, const hit *m,
                         reference_seed *best)
{
    int *outers = must_allocate((size_t)hit_count, sizeof *outers), outer_count = 0, kept = 0;
    reference_seed *group = must_allocate((size_t)hit_count, sizeof *group);
    for (int i = 0; i < hit_count; i++)
        if (hits[i].layer && is_doublet(seeder, m, &hits[i], TD_OUTWARD))
            outers[outer_count++] = i;
    for (const hit *in = hits; in < hits + hit_count; in++) {
        if (!in->layer || !is_doublet(seeder, m, in, TD_INWARD))
            continue;
        int count = 0;
        for (int i = 0; i < outer_count; i++)
            count += fit_triplet(&seeder->cuts, in, m, &hits[outers[i]], &group[count]);
        for (int i = 0; i < count; i++) {
            best[kept] = group[i];
            confirm(&seeder->cuts, hits, group, count, &best[kept]);
            if (best[kept].quality > seeder->cuts.quality.max_quality[best[kept].confirmed])
                continue;
            qsort(best, (size_t)kept + 1, sizeof *best, by_quality);
            kept = TD_MIN(kept + 1, seeder->cuts.seeds_per_middle);
        }
    }
    free(outers);
    free(group);
    return kept;
}

static double tau_of(const hit *hits, const reference_seed *seed)
{
    const hit *in = &hits[seed->hits[0]], *m = &hits[seed->hits[1]];
    return (m->z - in->z) / xy_distance(in, m);
}

static int z0_bin(const hit *hits, const reference_seed *seed, double shift)
{
    const hit *in = &hits[seed->hits[0]];
    return (int)fmin(fmax(floor(8 * (in->z - tau_of(hits, seed) * in->r + shift)), -2048), 2047);
}

static bool is_stray(const td_quality_cuts *cuts, const hit *hits, const reference_seed *seeds, int count,
                     const reference_seed *seed)
{
    const double reach = cuts->vertex_reach[0] + cuts->vertex_reach[1] * fabs(tau_of(hits, seed));
    const int first = z0_bin(hits, seed, -reach), last = z0_bin(hits, seed, reach);
    int near = 0, all = 0;
    for (const reference_seed *other = seeds; other < seeds + count; other++)
        if (other != seed && other->confirmed && other->quality <= cuts->max_quality[false] &&
            fabs(tau_of(hits, other)) < 6) {
            all++;
            near += z0_bin(hits, other, 0) >= first && z0_bin(hits, other, 0) <= last;
        }
    const double odds = (near * 4096.0 / (last - first + 1) + 50) / (all + 50);
    return seed->quality - cuts->vertex_weight[seed->confirmed] * log(odds) >
           cuts->max_quality[seed->confirmed];
}

static bool survives(const td_seed_cuts *cuts, const hit *hits, const reference_seed *seeds, int count,
                     const reference_seed *seed)
{
    const double trusted =
        1 / fabs(seed->q_over_pt) < cuts->quality.soft_pt ? INFINITY : cuts->quality.trusted;
    bool taken[3] = {false}, all_barrel = true;
    int votes = 0;
    for (const reference_seed *other = seeds; other < seeds + count; other++) {
        int shared = 0;
        for (int i = 0; i < 3; i++) {
            all_barrel = all_barrel && hits[seed->hits[i]].layer->is_barrel;
            if (seed->hits[i] != other->hits[0] && seed->hits[i] != other->hits[1] &&
                seed->hits[i] != other->hits[2])
                continue;
            if (other->quality < seed->quality - cuts->quality.max_excess[seed->confirmed])
                return false;
            taken[i] = taken[i] || other->quality < fmin(seed->quality, trusted);
            shared++;
        }
        votes += shared == 2 && other->hits[0] != seed->hits[1] &&
                 fabs(other->q_over_pt - seed->q_over_pt) <= cuts->confirmation.max_dq_over_pt;
    }
    return taken[0] + taken[1] + taken[2] < 2 && (all_barrel || votes >= cuts->confirmation.votes);
}

static hit read_hit(const td_seeder *seeder, const td_hit_columns *columns, optional_columns more,
                    int32_t row)
{
    const int index =
        seeder->layer_index[columns->volume_id[row] * seeder->detector->layer_limit + columns->layer_id[row]];
    const double x = columns->x[row], y = columns->y[row],
                 width = more.cluster_width ? more.cluster_width[row] : 0;
    if (index < 0 ||
        (!seeder->layers[index].is_barrel && width > seeder->cuts.doublet.max_disc_cluster_width))
        return (hit){0};
    const td_seed_layer *layer = &seeder->layers[index];
    return (hit){row,
                 layer,
                 x,
                 y,
                 columns->z[row],
                 hypot(x, y),
                 more.var_r && more.var_r[row] > 0 ? more.var_r[row] : layer->var_r,
                 more.var_z && more.var_z[row] > 0 ? more.var_z[row] : layer->var_z,
                 width};
}

static int sector_of(const hit *own)
{
    return (int)((atan2(own->y, own->x) + M_PI) / (2 * M_PI) * 64) % 64;
}

static double occupancy_about(const hit *hits, int hit_count, const hit *own)
{
    int near = 0;
    for (const hit *other = hits; other < hits + hit_count && near < 32; other++)
        near += other->layer == own->layer && (sector_of(other) - sector_of(own) + 65) % 64 <= 2;
    return near / 32.0;
}

reference_seed *reference_seeds(const td_seeder *seeder, const td_hit_columns *columns, optional_columns more,
                                int *count)
{
    const int hit_count = (int)columns->count;
    hit *hits = must_allocate((size_t)hit_count, sizeof *hits);
    for (int32_t row = 0; row < hit_count; row++)
        hits[row] = read_hit(seeder, columns, more, row);
    for (hit *own = hits; own < hits + hit_count; own++)
        own->occupancy = occupancy_about(hits, hit_count, own);

    reference_seed *candidates =
        must_allocate((size_t)hit_count * (size_t)seeder->cuts.seeds_per_middle + 1, sizeof *candidates);
    int candidate_count = 0;
    for (const hit *m = hits; m < hits + hit_count; m++)
        if (m->layer && m->r >= m->layer->middle_r[0] && m->r <= m->layer->middle_r[1])
            candidate_count += search_middle(seeder, hits, hit_count, m, candidates + candidate_count);

    reference_seed *seeds = must_allocate((size_t)candidate_count, sizeof *seeds);
    *count = 0;
    for (int i = 0; i < candidate_count; i++)
        if (survives(&seeder->cuts, hits, candidates, candidate_count, &candidates[i]) &&
            !is_stray(&seeder->cuts.quality, hits, candidates, candidate_count, &candidates[i]))
            seeds[(*count)++] = candidates[i];
    free(candidates);
    free(hits);
    return seeds;
}
