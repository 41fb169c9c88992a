/* Looks for further hits at both ends of each seed, and improves its quality by the odds of those that it
 * finds.
 *
 * A fake seldom continues, and looking only where a seed points costs far less than pairing every doublet
 * with those of a fourth layer. A chain is a seed with these hits; the seed that is returned still has three.
 * Each element of a vector has one seed. */
#ifndef TD_KERNELS_SEEDS_CHAINS_H
#define TD_KERNELS_SEEDS_CHAINS_H

#include "kernels/hit_search.h"
#include "kernels/seeds/search.h"

/* Gathers a float field of each element's td_seed_layer. */
#define TD_SEED_LAYER_FIELD(args, field, layer)                                                              \
    td_gather(&(args)->layers->field, (layer) * (int32_t)(sizeof(td_seed_layer) / sizeof(float)))

/* The last three hits of a chain, in the order in which it grows. */
typedef struct {
    td_vf x[TD_ROLES], y[TD_ROLES], z[TD_ROLES];
    td_vi layer;        /* the last layer that was tried */
    td_vf scattering;   /* td_scattering in the last hit's layer */
    td_vf passed;       /* its sum over the layers that were crossed without a hit since then */
    td_vf var_r, var_z; /* of the last hit */
} td_chain_end;

/* What is known of each element's seed. */
typedef struct {
    td_vi hits[TD_ROLES];
    td_vi first_group; /* the group of its event's first layer */
    td_vf beam_shift;  /* turns a radius about the beam line into one about the detector's axis */
    td_vf softness;    /* 1 / pT, on the high side, for the scattering */
    td_vf found, work; /* the hits that were chained, and that were tried */
    uint32_t elements; /* a bit for each seed that is to be chained */
} td_chains;

/* The kernel's scratch. `hits`, `innermost`, `events` and `layers` are indices, as bits. */
typedef struct {
    td_search_columns search;
    float hits[TD_ROLES][TD_ELEMENTS], innermost[TD_ELEMENTS], events[TD_ELEMENTS], layers[TD_ELEMENTS];
    float beam_shift[TD_ELEMENTS], softness[TD_ELEMENTS], quality[TD_ELEMENTS], found[TD_ELEMENTS],
        work[TD_ELEMENTS];
} td_chain_columns;

typedef struct {
    td_vi layer;
    td_vf dr; /* the step in r to that layer, unsigned; infinite if there is none */
} td_next_layer;

/* Finds the nearest successor of each element's `last` layer that the line through (r, z) meets. `slope` is
 * dz / dr. Elements with the same last layer are done together. `column` is scratch. */
TD_INLINE td_next_layer td_find_next_layer(const td_seed_args *args, td_direction direction, td_vi last,
                                           td_vf r, td_vf z, td_vf slope, uint32_t elements, float *column)
{
    const float sign = direction == TD_OUTWARD ? 1.0F : -1.0F;
    const td_vf per_slope = 1.0F / slope;
    td_vf nearest = td_splat(INFINITY), chosen = td_from_bits(last);
    td_sync_elements();
    td_store(column, td_from_bits(last));
    td_sync_elements();
    while (elements) {
        const int32_t from = td_index_at(column, td_take_element(&elements));
        const td_mask is_there = td_equal(last, from);
        elements &= ~td_mask_bits(is_there);
        const int32_t *list = args->first_successor + 2 * from + direction;
        for (int32_t i = list[0]; i < list[1]; i++) {
            const td_seed_layer *layer = &args->layers[args->successors[i]];
            const td_vf dr = layer->is_barrel ? layer->position - r : (layer->position - z) * per_slope;
            const td_vf along = layer->is_barrel ? z + slope * dr : r + dr;
            const td_mask is_nearest = is_there & td_less(td_splat(0), sign * dr) &
                                       td_less(sign * dr, nearest) &
                                       td_between(td_splat(layer->ends[0]), along, td_splat(layer->ends[1]));
            nearest = td_select(is_nearest, sign * dr, nearest);
            chosen = td_select(is_nearest, td_splat_index(args->successors[i]), chosen);
        }
    }
    const td_next_layer next = {td_to_bits(chosen), nearest};
    return next;
}

/* td_scattering, for a layer in each element. */
TD_INLINE td_vf td_layer_scattering(const td_seed_args *args, td_vi layer, td_vf tau)
{
    const td_mask is_barrel = td_less(TD_SEED_LAYER_FIELD(args, depth, layer), td_splat(TD_DISC_DEPTH / 2));
    const td_vf secant = td_sqrt(1.0F + tau * tau);
    const td_mask is_inclined = td_less(td_splat(0), TD_SEED_LAYER_FIELD(args, inclined_path, layer));
    return td_head_on_scattering(TD_SEED_LAYER_FIELD(args, material, layer)) *
           td_select(is_inclined, td_select(is_barrel, secant, td_disc_path(tau, secant)), td_splat(1));
}

/* Predicts a hit, with its errors, `length` mm further in x-y along the circle through the chain's last three
 * hits. */
TD_INLINE td_sought_hit td_extrapolate(const td_seed_args *args, const td_chain_end *end, td_vf length,
                                       td_vf softness)
{
    const td_vf ax = end->x[1] - end->x[0], ay = end->y[1] - end->y[0], bx = end->x[2] - end->x[1],
                by = end->y[2] - end->y[1];
    const td_vf a = td_sqrt(ax * ax + ay * ay), b = td_sqrt(bx * bx + by * by);
    const td_vf per_a = 1.0F / a, per_b = 1.0F / b, per_span = 1.0F / (a + b);
    td_sought_hit s;
    s.curvature = 2.0F * (ax * by - ay * bx) * per_a * per_b * per_span;
    s.tau = (end->z[2] - end->z[1]) * per_b;
    /* The next chord is turned from the last by the curvature times their mean length. */
    const td_vf turn = 0.5F * s.curvature * (b + length), straight = 1.0F - 0.5F * turn * turn;
    const td_vf cos = (bx * straight - by * turn) * per_b, sin = (by * straight + bx * turn) * per_b;
    const td_vf last_turn = 0.5F * s.curvature * length;
    s.x = end->x[2] + length * cos;
    s.y = end->y[2] + length * sin;
    s.z = end->z[2] + length * s.tau;
    s.cos = cos - last_turn * sin;
    s.sin = sin + last_turn * cos;

    /* The prediction is nearly a parabola's, so the three hits' errors enter with Lagrange's weights.
     * Scattering at the middle one counts too, because it was taken for curvature. */
    const td_vf beyond = length * per_b, lever = (length + b) * per_span;
    const td_vf first = length * per_a * lever, last = (1.0F + beyond) * (1.0F + length * per_span),
                middle = first + last - 1.0F;
    /* Missed layers are taken to lie halfway along the step, so their variance counts (1/2)^2 as much. */
    const float halfway2 = 0.25F;
    const td_vf spread = softness * softness * length * length,
                scattering = end->scattering + halfway2 * end->passed;
    const td_vf phi_error = TD_SEED_LAYER_FIELD(args, phi_error, end->layer);
    s.hit_var_phi = phi_error * phi_error;
    s.var_left = s.hit_var_phi * (first * first + middle * middle + last * last) +
                 spread * (scattering + end->scattering * lever * lever);
    s.var_z =
        (end->var_z + s.tau * s.tau * end->var_r) * (beyond * beyond + (1.0F + beyond) * (1.0F + beyond)) +
        spread * scattering * (1.0F + s.tau * s.tau);
    s.covariance = td_splat(0);
    TD_UNROLL
    for (int i = 0; i < TD_SEARCH_BANS; i++)
        s.bans[i] = td_splat_index(-1);
    TD_UNROLL
    for (int i = 0; i < TD_SEARCH_DEPTHS; i++)
        s.depths[i] = td_splat(INFINITY);
    return s;
}

/* Makes `hit` the chain's last, in the elements of `takes`. */
TD_INLINE void td_append_hit(const td_seed_args *args, td_chain_end *end, td_vi hit, td_mask takes)
{
    td_vf *coordinates[] = {end->x, end->y, end->z};
    const float *columns[] = {args->hits.x, args->hits.y, args->hits.z};
    TD_UNROLL
    for (int i = 0; i < 3; i++) {
        td_vf *own = coordinates[i];
        own[0] = td_select(takes, own[1], own[0]);
        own[1] = td_select(takes, own[2], own[1]);
        own[2] = td_select(takes, td_gather(columns[i], hit), own[2]);
    }
    end->var_r = td_select(takes, td_gather(args->hits.var_r, hit), end->var_r);
    end->var_z = td_select(takes, td_gather(args->hits.var_z, hit), end->var_z);
}

TD_INLINE td_chain_end td_begin_chain(const td_seed_args *args, const td_chains *chains,
                                      td_direction direction)
{
    td_chain_end end;
    td_vi hit = chains->hits[0];
    TD_UNROLL
    for (int i = 0; i < TD_ROLES; i++) {
        hit = direction == TD_OUTWARD ? chains->hits[i] : chains->hits[TD_ROLES - 1 - i];
        end.x[i] = td_gather(args->hits.x, hit);
        end.y[i] = td_gather(args->hits.y, hit);
        end.z[i] = td_gather(args->hits.z, hit);
    }
    end.var_r = td_gather(args->hits.var_r, hit);
    end.var_z = td_gather(args->hits.var_z, hit);
    end.layer = td_gather_ints(args->hits.layer, hit);
    end.passed = end.scattering = td_splat(0);
    return end;
}

/* Tries the next few layers in one direction. A layer's best hit joins the chain if it weighs more than a
 * hole would. Returns the log of the odds that what was found, and not found, comes from a track. */
TD_INLINE td_vf td_grow_chain(const td_seed_args *args, td_chains *chains, td_direction direction,
                              td_chain_columns *columns)
{
    const td_chain_cuts *cuts = &args->cuts.chain;
    const td_hit_index index = {args->hits.x,     args->hits.y,      args->hits.z,       args->hits.var_r,
                                args->hits.var_z, args->bin_offsets, args->cuts.phi_bins};
    const td_vf zero = td_splat(0);
    td_chain_end end = td_begin_chain(args, chains, direction);
    td_vf weight = zero, missed = zero; /* `missed` is the penalty for the holes since the last hit */
    uint32_t elements = chains->elements;
    for (int step = 0; step < cuts->layers; step++) {
        const td_vf r = td_sqrt(end.x[2] * end.x[2] + end.y[2] * end.y[2]),
                    rise = r - td_sqrt(end.x[1] * end.x[1] + end.y[1] * end.y[1]);
        const td_vf bx = end.x[2] - end.x[1], by = end.y[2] - end.y[1], per_rise = 1.0F / rise;
        const td_vf slope = (end.z[2] - end.z[1]) * per_rise;
        const td_next_layer next = td_find_next_layer(args, direction, end.layer, r + chains->beam_shift,
                                                      end.z[2], slope, elements, columns->layers);
        elements &= td_mask_bits(td_less(next.dr, td_splat(INFINITY)));
        if (!elements)
            break;
        const td_mask is_alive = td_named_elements(elements);
        const td_vf crossed = td_layer_scattering(args, end.layer, slope);
        const td_mask is_at_hit = td_less_equal(missed, zero);
        end.scattering = td_select(is_at_hit, crossed, end.scattering);
        end.passed = td_select(is_at_hit, zero, end.passed + crossed);
        end.layer = next.layer;

        const td_vf length =
            td_select(is_alive, next.dr * td_sqrt(bx * bx + by * by) * td_abs(per_rise), zero);
        td_sought_hit sought = td_extrapolate(args, &end, length, chains->softness);
        const td_vf radius = td_sqrt(sought.x * sought.x + sought.y * sought.y);
        const td_mask is_barrel =
            td_less(TD_SEED_LAYER_FIELD(args, depth, next.layer), td_splat(TD_DISC_DEPTH / 2));
        sought.is_barrel = td_select(is_barrel, td_splat(1), zero);
        sought.radial_cos = (sought.x * sought.cos + sought.y * sought.sin) / radius;
        sought.radial_sin = (sought.y * sought.cos - sought.x * sought.sin) / radius;
        /* The layer's thickness spreads its hits along the track, which is at an angle to the radius. */
        const td_vf along = TD_SEED_LAYER_FIELD(args, half_thickness, next.layer) /
                            td_abs(td_select(is_barrel, sought.radial_cos, sought.tau));
        const td_vf reach = sqrtf(cuts->max_chi2) * td_sqrt(sought.var_left + sought.hit_var_phi) +
                            along * td_abs(sought.radial_sin);
        const td_vi first_bin = (chains->first_group + next.layer) * index.phi_bins;
        const td_hit_window window = td_open_window(&index, first_bin, sought.x, sought.y, radius, reach);
        const td_mask was_read_out = td_was_read_out(
            &index, first_bin, &window,
            td_mean_layer_hits(&index, chains->first_group * index.phi_bins, args->layer_count));
        const td_best_hit best =
            td_search_hits(&index, &sought, &window, elements, cuts->max_chi2, &columns->search);
        chains->work += td_select(is_alive, td_search_work(&window, &best, args->cuts.max_work), zero);

        const td_vf gain =
            td_hit_weight(&sought, &window, &best, TD_SEED_LAYER_FIELD(args, area, next.layer), radius);
        const td_mask takes = is_alive & td_less(td_splat(-cuts->hole_penalty), gain);
        weight += td_select(takes, gain - missed, zero);
        if (direction == TD_INWARD) /* a track with hits further in usually has a better seed there */
            weight -= td_select(is_alive & was_read_out, td_splat(cuts->late_penalty), zero);
        chains->found += td_select(takes, td_splat(1), zero);
        /* A layer that was not read out is no hole. Its penalty is not quite zero, so that `missed` shows the
         * crossing. */
        const float negligible = 1e-6F;
        const td_vf penalty = td_select(was_read_out, td_splat(cuts->hole_penalty), td_splat(negligible));
        missed = td_select(takes, zero, missed + td_select(is_alive, penalty, zero));
        td_append_hit(args, &end, td_to_bits(best.hit), takes);
        if (direction == TD_INWARD)
            td_store(columns->innermost, td_select(takes, best.hit, td_load(columns->innermost)));
    }
    /* A particle may stop in the material, so the holes beyond its outermost hit cost at most
     * stop_penalty. One from a decay also starts late. */
    return weight -
           td_min(missed, td_splat(direction == TD_OUTWARD ? cuts->stop_penalty : cuts->start_penalty));
}

/* Loads `count` seeds. Spare elements repeat the last seed, and are left out of `elements`, as are the seeds
 * of an event that is over its limit on work. */
TD_INLINE td_chains td_load_chains(const td_seed_args *args, const td_seed *seeds, int count,
                                   td_chain_columns *columns)
{
    const float least_softness = 0.3F; /* of 1 / min_pt, added since a track may look straight by chance */
    td_sync_elements();
    TD_EACH_ELEMENT (element, TD_ELEMENTS) {
        const td_seed *seed = &seeds[element < count ? element : count - 1];
        const int32_t event = td_event_of_row(&args->batch, args->hits.row[seed->middle]);
        const float *beam = args->batch.events[event].beam;
        columns->innermost[element] = columns->hits[TD_INNER_ROLE][element] =
            td_own(td_splat_index(seed->inner));
        columns->hits[TD_MIDDLE_ROLE][element] = td_own(td_splat_index(seed->middle));
        columns->hits[TD_OUTER_ROLE][element] = td_own(td_splat_index(seed->outer));
        columns->events[element] = td_own(td_splat_index(event));
        columns->beam_shift[element] =
            (beam[0] * args->hits.x[seed->middle] + beam[1] * args->hits.y[seed->middle]) /
            args->hits.r[seed->middle];
        columns->softness[element] =
            fabsf(seed->q_over_pt) + td_layer_of(args, seed->middle)->weakness / args->cuts.triplet.min_pt;
        columns->work[element] = element < count && !td_is_over_limit(args, event) ? 0 : -1;
    }
    const float softest = 1.0F / args->cuts.triplet.min_pt;
    td_chains chains;
    TD_UNROLL
    for (int role = 0; role < TD_ROLES; role++)
        chains.hits[role] = td_to_bits(td_load(columns->hits[role]));
    chains.first_group = td_to_bits(td_load(columns->events)) * args->layer_count;
    chains.beam_shift = td_load(columns->beam_shift);
    chains.softness = td_min(td_load(columns->softness) + least_softness * softest, td_splat(softest));
    chains.found = chains.work = td_splat(0);
    chains.elements = td_mask_bits(td_less_equal(td_splat(0), td_load(columns->work)));
    return chains;
}

/* Adds each chain's work to its event's tally. Neighbouring elements of one event share one atomic
 * addition. */
TD_INLINE void td_charge_chains(const td_seed_args *args, const td_chain_columns *columns, int count)
{
    uint64_t work = 0;
    for (int element = 0; td_is_leader() && element < count; element++) {
        const int32_t event = td_index_at(columns->events, element);
        work += TD_CHAIN_WORK + TD_HIT_WORK * (uint64_t)columns->work[element];
        if (element + 1 < count && td_index_at(columns->events, element + 1) == event)
            continue;
        td_atomic_add64(&args->tallies[event].work, work);
        work = 0;
    }
}

/* What an event's crowding adds to a triplet's quality. Chance triplets grow with the cube of the number of
 * hits, and tracks only in proportion, so the odds fall with its square. */
TD_INLINE td_vf td_crowding(const td_seed_args *args, td_vi first_group)
{
    const float sparsest = 0.2F; /* a floor on the ratio, since an event's few hits may all be in one jet */
    if (args->cuts.chain.usual_hits == 0)
        return td_splat(0);
    const int32_t bins = args->cuts.phi_bins;
    const td_vi hits = td_gather_ints(args->bin_offsets, (first_group + args->layer_count) * bins) -
                       td_gather_ints(args->bin_offsets, first_group * bins);
    return 2.0F * td_log(td_max(td_to_float(hits) / args->cuts.chain.usual_hits, td_splat(sparsest)));
}

/* Chains `count` seeds, up to a vector of them, in both directions, and updates them. */
TD_INLINE void td_chain_vector(const td_seed_args *args, td_seed *seeds, int count, td_chain_columns *columns)
{
    td_chains chains = td_load_chains(args, seeds, count, columns);
    td_vf weight = -td_crowding(args, chains.first_group);
    for (int direction = TD_INWARD; direction <= TD_OUTWARD; direction++)
        weight += td_grow_chain(args, &chains, (td_direction)direction, columns);
    td_store(columns->quality, weight);
    td_store(columns->found, chains.found);
    td_store(columns->work, chains.work);
    td_sync_elements();
    TD_EACH_ELEMENT (element, count) {
        const float gain = columns->quality[element], most = args->cuts.quality.unconfirmed_penalty;
        seeds[element].quality -= gain;
        seeds[element].triplet_quality += gain < 0 ? most : gain < most ? most - gain : 0;
        seeds[element].innermost = td_index_at(columns->innermost, element);
        seeds[element].confirmed = columns->found[element] > 0;
    }
    td_charge_chains(args, columns, count);
}

/* An item chains TD_MAX_ELEMENTS seeds out of every seed_items. */
TD_INLINE void td_chain_seeds(const td_seed_args *args, int64_t item, td_chain_columns *columns)
{
    const int64_t total = td_seed_total(args);
    for (int64_t first = item * TD_MAX_ELEMENTS; first < total; first += args->seed_items)
        for (int64_t at = first; at < first + TD_MAX_ELEMENTS && at < total; at += TD_ELEMENTS)
            td_chain_vector(args, args->seeds + at,
                            total - at < TD_ELEMENTS ? (int)(total - at) : TD_ELEMENTS, columns);
}

#endif
