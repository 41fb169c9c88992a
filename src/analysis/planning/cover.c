#include "src/analysis/planning/cover.h"

#include "common/array.h"

/* The chance that a middle hit with both partners still gives its track no seed. It is what makes a second
 * middle hit worth having. */
#define MISS 0.04
enum { MAX_COVERS = 8, SWEEPS = 3 };

typedef struct {
    td_partner_set partners[2]; /* by direction */
} choice;

typedef struct {
    const td_zones *zones;
    choice *choices;              /* by zone */
    double *yields;               /* by zone: at least that of its best step */
    uint8_t *covers;              /* by target: the middle hits that it has */
    double gains[MAX_COVERS + 1]; /* of one more, by how many it has; in targets */
    double cost;
} cover_state;

typedef struct {
    double windows, scanned, doublets;
} load;

static load load_of(const td_zone *zone, td_direction direction, td_partner_set partners)
{
    load sum = {0};
    for (; partners; partners &= partners - 1) {
        const td_partner *partner = &zone->partners[direction][__builtin_ctzll(partners)];
        sum.windows += partner->windows;
        sum.scanned += partner->scanned;
        sum.doublets += partner->doublets;
    }
    return sum;
}

static double overhead_of(const td_zone *zone, load in, load out)
{
    const double per_middle = 50, per_window = 25, per_doublet = 2.5;
    if (in.windows == 0)
        return 0;
    return zone->hits *
           (per_middle * fmin(1, fmin(in.windows, out.windows)) + per_window * (in.windows + out.windows) +
            per_doublet * (in.doublets + out.doublets));
}

/* Combinations count for more than their own time: they lead to fits and fakes, and they grow fastest with
 * the pile-up. */
static double cost_of(const td_zone *zone, choice chosen)
{
    const double combination_work = 6;
    const load in = load_of(zone, TD_INWARD, chosen.partners[TD_INWARD]),
               out = load_of(zone, TD_OUTWARD, chosen.partners[TD_OUTWARD]);
    const double work =
        TD_HIT_WORK * (in.scanned + out.scanned) + combination_work * in.doublets * out.doublets;
    return overhead_of(zone, in, out) + zone->hits * TD_WORK_COST * work;
}

static bool is_covered(const td_visit *visit, choice chosen)
{
    return (visit->partners[TD_INWARD] & chosen.partners[TD_INWARD]) &&
           (visit->partners[TD_OUTWARD] & chosen.partners[TD_OUTWARD]);
}

static void choose(cover_state *state, int index, choice chosen)
{
    const td_zone *zone = &state->zones->zones[index];
    const choice before = state->choices[index];
    for (const td_visit *visit = zone->visits; visit < zone->visits + zone->visit_count; visit++)
        state->covers[visit->target] += is_covered(visit, chosen) - is_covered(visit, before);
    state->cost += cost_of(zone, chosen) - cost_of(zone, before);
    state->choices[index] = chosen;
}

typedef struct {
    choice chosen;
    double yield; /* targets gained over time added */
} step;

/* What each inner partner would gain alone, each outer one alone, and each pair of them besides. */
typedef struct {
    double alone[2][TD_MAX_PARTNERS], together[TD_MAX_PARTNERS][TD_MAX_PARTNERS];
} gain_table;

static void add_gain(double *row, td_partner_set partners, double gain)
{
    for (; partners; partners &= partners - 1)
        row[__builtin_ctzll(partners)] += gain;
}

static void find_gains(const cover_state *state, const td_zone *zone, choice now, gain_table *table)
{
    for (const td_visit *visit = zone->visits; visit < zone->visits + zone->visit_count; visit++) {
        if (is_covered(visit, now))
            continue;
        const double gain = state->gains[TD_MIN(state->covers[visit->target], MAX_COVERS)];
        if (visit->partners[TD_INWARD] & now.partners[TD_INWARD])
            add_gain(table->alone[TD_OUTWARD], visit->partners[TD_OUTWARD], gain);
        else if (visit->partners[TD_OUTWARD] & now.partners[TD_OUTWARD])
            add_gain(table->alone[TD_INWARD], visit->partners[TD_INWARD], gain);
        else
            for (td_partner_set inner = visit->partners[TD_INWARD]; inner; inner &= inner - 1)
                add_gain(table->together[__builtin_ctzll(inner)], visit->partners[TD_OUTWARD], gain);
    }
}

/* The best inner and outer partner for a zone to add, of which it may have one already. */
static step best_step(const cover_state *state, int index)
{
    const td_zone *zone = &state->zones->zones[index];
    const choice now = state->choices[index];
    gain_table table = {0};
    find_gains(state, zone, now, &table);
    const double cost = cost_of(zone, now);
    step best = {now, 0};
    for (int in = 0; in < zone->partner_counts[TD_INWARD]; in++)
        for (int out = 0; out < zone->partner_counts[TD_OUTWARD]; out++) {
            const double gain =
                table.alone[TD_INWARD][in] + table.alone[TD_OUTWARD][out] + table.together[in][out];
            const choice more = {{now.partners[TD_INWARD] | (td_partner_set)1 << in,
                                  now.partners[TD_OUTWARD] | (td_partner_set)1 << out}};
            const double yield = gain > 0 ? gain / (cost_of(zone, more) - cost) : 0;
            if (yield > best.yield)
                best = (step){more, yield};
        }
    return best;
}

/* Takes the best step until none has `least_yield`, or `most_gain` targets are gained. Others' steps only
 * lower a zone's yield, so only the leader's has to be found again. */
static void add_partners(cover_state *state, double least_yield, double most_gain)
{
    double *yields = state->yields;
    for (int i = 0; i < state->zones->count; i++)
        yields[i] = best_step(state, i).yield;
    while (most_gain > 0) {
        int leader = 0;
        for (int i = 1; i < state->zones->count; i++)
            leader = yields[i] > yields[leader] ? i : leader;
        if (yields[leader] <= least_yield)
            return;
        step next = best_step(state, leader);
        if (next.yield >= yields[leader]) {
            const double before = state->cost;
            choose(state, leader, next.chosen);
            most_gain -= next.yield * (state->cost - before);
            next = best_step(state, leader);
        }
        yields[leader] = next.yield;
    }
}

/* Goes over to `fewer` if what that loses is not worth its time. */
static void give_up_if_idle(cover_state *state, int index, choice fewer, double least_yield)
{
    const td_zone *zone = &state->zones->zones[index];
    const choice now = state->choices[index];
    if (!fewer.partners[TD_INWARD] || !fewer.partners[TD_OUTWARD])
        fewer = (choice){0};
    double loss = 0;
    for (const td_visit *visit = zone->visits; visit < zone->visits + zone->visit_count; visit++)
        if (is_covered(visit, now) && !is_covered(visit, fewer))
            loss += state->gains[TD_MIN(state->covers[visit->target] - 1, MAX_COVERS)];
    if (loss < least_yield * (cost_of(zone, now) - cost_of(zone, fewer)))
        choose(state, index, fewer);
}

/* An early step may have been made idle by later ones. */
static void remove_partners(cover_state *state, double least_yield)
{
    for (int i = 0; i < state->zones->count; i++) {
        for (int direction = TD_INWARD; direction <= TD_OUTWARD; direction++)
            for (td_partner_set left = state->choices[i].partners[direction]; left; left &= left - 1) {
                choice fewer = state->choices[i];
                fewer.partners[direction] &= ~(left & -left);
                give_up_if_idle(state, i, fewer, least_yield);
            }
        give_up_if_idle(state, i, (choice){0}, least_yield);
    }
}

static json_t *name_layer(const td_seeder *seeder, int layer)
{
    return json_pack("[ii]", td_seeder_layer(seeder, layer)->volume_id,
                     td_seeder_layer(seeder, layer)->layer_id);
}

/* In the order of the layers, so that like zones have equal lists. NULL if memory runs out. */
static json_t *name_partners(const td_seeder *seeder, const td_zone *zone, td_direction direction,
                             choice chosen)
{
    bool is_partner[TD_MAX_LAYERS] = {0};
    for (td_partner_set left = chosen.partners[direction]; left; left &= left - 1)
        is_partner[zone->partners[direction][__builtin_ctzll(left)].layer] = true;
    json_t *names = json_array();
    for (int layer = 0; layer < seeder->layer_count; layer++)
        if (is_partner[layer] && json_array_append_new(names, name_layer(seeder, layer)) != 0) {
            json_decref(names);
            return NULL;
        }
    return names;
}

/* Appends the zone to the list, or widens the last entry if that is its like. Nonzero if memory runs out. */
static int list_zone(const td_seeder *seeder, const td_zone *zone, choice chosen, json_t *list)
{
    const double far = 1e4; /* mm: beyond any layer */
    const double along[] = {fmax(round(10.0 * zone->along[0]) / 10, -far),
                            fmin(round(10.0 * zone->along[1]) / 10, far)};
    json_t *entry = json_pack("{so s[ff] so so}", "layer", name_layer(seeder, zone->layer), "along", along[0],
                              along[1], "inner", name_partners(seeder, zone, TD_INWARD, chosen), "outer",
                              name_partners(seeder, zone, TD_OUTWARD, chosen));
    json_t *last = json_array_get(list, json_array_size(list) - 1);
    json_t *last_end = json_array_get(json_object_get(last, "along"), 1);
    bool continues = last_end && json_real_value(last_end) == along[0];
    static const char *const shared[] = {"layer", "inner", "outer"};
    for (size_t i = 0; i < TD_COUNT(shared); i++)
        continues =
            continues && json_equal(json_object_get(last, shared[i]), json_object_get(entry, shared[i]));
    if (!continues)
        return json_array_append_new(list, entry);
    json_decref(entry);
    return json_real_set(last_end, along[1]);
}

static td_code describe(const td_seeder *seeder, const cover_state *state, td_cover *cover, td_error *error)
{
    int failures = (cover->middle_zones = json_array()) == NULL;
    for (int i = 0; !failures && i < state->zones->count; i++) {
        const td_zone *zone = &state->zones->zones[i];
        const choice chosen = state->choices[i];
        if (!chosen.partners[TD_INWARD])
            continue;
        failures = list_zone(seeder, zone, chosen, cover->middle_zones);
        cover->overhead += overhead_of(zone, load_of(zone, TD_INWARD, chosen.partners[TD_INWARD]),
                                       load_of(zone, TD_OUTWARD, chosen.partners[TD_OUTWARD]));
    }
    return failures ? td_fail_memory(error) : TD_OK;
}

td_code td_cover_targets(const td_seeder *seeder, const td_zones *zones, double price, td_cover *cover,
                         td_error *error)
{
    const double most = 0.9; /* of the targets: what they take is the time that prices are shares of */
    *cover = (td_cover){0};
    cover_state state = {zones,
                         td_new_array(zones->count, sizeof *state.choices),
                         td_new_array(zones->count, sizeof *state.yields),
                         td_new_array(zones->target_count, sizeof *state.covers),
                         {1 - MISS}};
    for (int i = 1; i < MAX_COVERS; i++)
        state.gains[i] = state.gains[i - 1] * MISS;
    td_code code = state.choices && state.yields && state.covers ? TD_OK : td_fail_memory(error);
    if (code == TD_OK) {
        add_partners(&state, 0, most * zones->target_count);
        const double least_yield = price * zones->target_count / fmax(state.cost, 1);
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
            add_partners(&state, least_yield, INFINITY);
            remove_partners(&state, least_yield);
        }
        code = describe(seeder, &state, cover, error);
    }
    free(state.choices);
    free(state.yields);
    free(state.covers);
    return code;
}
