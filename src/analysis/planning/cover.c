#include "src/analysis/planning/cover.h"

#include "common/array.h"

/* The chance that a covered target still gets no seed from that middle hit. It is an estimate, and is what
 * makes a second middle hit worth having: each further one gains this share of the one before. */
#define MISS_CHANCE 0.04
enum { MAX_COVERS = 8 }; /* further middle hits on one target gain nothing */
enum { SWEEPS = 3 };     /* rounds of adding partners and then dropping the needless ones */

/* The partners that a zone searches. With none, its hits are not middle hits. */
typedef struct {
    td_partner_set partners[2]; /* by direction */
} choice;

typedef struct {
    const td_zones *zones;
    choice *choices; /* by zone */
    double *yields;  /* by zone: an upper bound on the yield of its best step */
    uint8_t *covers; /* by target: how many zones cover it */
    /* In targets: the gain from covering one that already has this many covers. */
    double gains[MAX_COVERS + 1];
    double cost, most_cost; /* ns per event, of all the choices */
} cover_state;

/* What one middle hit meets in one direction, summed over partners. td_partner explains the members. */
typedef struct {
    double windows, scanned, doublets;
} search_load;

static search_load search_load_of(const td_zone *zone, td_direction direction, td_partner_set partners)
{
    search_load sum = {0};
    for (; partners; partners &= partners - 1) {
        const td_partner *partner = &zone->partners[direction][__builtin_ctzll(partners)];
        sum.windows += partner->windows;
        sum.scanned += partner->scanned;
        sum.doublets += partner->doublets;
    }
    return sum;
}

/* The ns per event that a zone takes besides the work that the seeder counts. */
static double overhead_of(const td_zone *zone, search_load in, search_load out)
{
    const double per_middle = 50, per_window = 25, per_doublet = 2.5; /* empirical ns for each */
    if (in.windows == 0)
        return 0;
    return zone->hits *
           (per_middle * fmin(1, fmin(in.windows, out.windows)) + per_window * (in.windows + out.windows) +
            per_doublet * (in.doublets + out.doublets));
}

/* The ns per event that a zone takes in all. */
static double cost_of(const td_zone *zone, choice chosen)
{
    /* The seeder counts 1 for each combination of an inner and an outer doublet. They weigh more here, since
     * they lead to fits and fakes, and grow fastest with the pile-up. */
    const double combination_work = 6;
    const search_load in = search_load_of(zone, TD_INWARD, chosen.partners[TD_INWARD]),
                      out = search_load_of(zone, TD_OUTWARD, chosen.partners[TD_OUTWARD]);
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

/* The targets that a zone would gain by adding partners. `alone` is what one partner gains with those already
 * chosen. `together` is what only a new inner and a new outer one gain between them. */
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

/* The inner and outer partner whose addition to a zone has the best yield. One of the two may be chosen
 * already. */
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

/* Keeps taking the best step of any zone, until none yields more than `least_yield`, or `most_gain` targets
 * are gained. A step in one zone can only lower the yields of the others, so only the leader's needs working
 * out again. */
static void add_partners(cover_state *state, double least_yield, double most_gain)
{
    double *yields = state->yields;
    for (int i = 0; i < state->zones->count; i++)
        yields[i] = best_step(state, i).yield;
    while (most_gain > 0 && state->cost < state->most_cost) {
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

/* Changes a zone's choice to `fewer`, if the targets that this loses are worth less than the time that it
 * saves. */
static void drop_if_not_worth_it(cover_state *state, int index, choice fewer, double least_yield)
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

/* Drops the partners that later steps have made needless. */
static void remove_partners(cover_state *state, double least_yield)
{
    for (int i = 0; i < state->zones->count; i++) {
        for (int direction = TD_INWARD; direction <= TD_OUTWARD; direction++)
            for (td_partner_set left = state->choices[i].partners[direction]; left; left &= left - 1) {
                choice fewer = state->choices[i];
                fewer.partners[direction] &= ~(left & -left);
                drop_if_not_worth_it(state, i, fewer, least_yield);
            }
        drop_if_not_worth_it(state, i, (choice){0}, least_yield);
    }
}

static json_t *name_layer(const td_seeder *seeder, int layer)
{
    return json_pack("[ii]", td_seeder_layer(seeder, layer)->volume_id,
                     td_seeder_layer(seeder, layer)->layer_id);
}

/* Lists the chosen partners in the order of the layers, so that zones with the same ones have equal lists.
 * Returns NULL if memory runs out. */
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

/* Appends the zone to the list. If it adjoins the last entry and has the same partners, that entry is widened
 * instead. Returns nonzero if memory runs out. */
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
        cover->overhead += overhead_of(zone, search_load_of(zone, TD_INWARD, chosen.partners[TD_INWARD]),
                                       search_load_of(zone, TD_OUTWARD, chosen.partners[TD_OUTWARD]));
    }
    return failures ? td_fail_memory(error) : TD_OK;
}

td_code td_cover_targets(const td_seeder *seeder, const td_zones *zones, double price, double most_cost,
                         td_cover *cover, td_error *error)
{
    /* A price is relative to the time that seeding takes. That is taken to be the time of covering this share
     * of the targets. */
    const double bulk = 0.9;
    *cover = (td_cover){0};
    cover_state state = {zones,
                         td_new_array(zones->count, sizeof *state.choices),
                         td_new_array(zones->count, sizeof *state.yields),
                         td_new_array(zones->target_count, sizeof *state.covers),
                         {1 - MISS_CHANCE},
                         .most_cost = most_cost};
    for (int i = 1; i < MAX_COVERS; i++)
        state.gains[i] = state.gains[i - 1] * MISS_CHANCE;
    td_code code = state.choices && state.yields && state.covers ? TD_OK : td_fail_memory(error);
    if (code == TD_OK) {
        add_partners(&state, 0, bulk * zones->target_count);
        const double least_yield = price * zones->target_count / fmax(state.cost, 1);
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
            add_partners(&state, least_yield, INFINITY);
            remove_partners(&state, least_yield);
        }
        cover->cost = state.cost;
        code = describe(seeder, &state, cover, error);
    }
    free(state.choices);
    free(state.yields);
    free(state.covers);
    return code;
}
