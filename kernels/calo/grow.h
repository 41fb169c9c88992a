/* Finds which cluster each calorimeter cell is in.
 *
 * The result is that of Topo-Automaton Clustering (Fernandes, 2023). It is found by union-find in one pass,
 * and not by passing tags between neighbours until they settle. */
#ifndef TD_KERNELS_CALO_GROW_H
#define TD_KERNELS_CALO_GROW_H

#include "kernels/calo/args.h"
#include "kernels/graphs/components.h"

/* The cells of one word. */
typedef struct {
    int32_t event, first_cell, count;
    int64_t first_row; /* in arrays of [event][cell] */
} td_word_cells;

TD_INLINE td_word_cells td_cells_of_word(const td_calo_args *args, int64_t word)
{
    const int32_t event = (int32_t)word / args->event_words;
    const int32_t first = ((int32_t)word - event * args->event_words) * TD_WORD_CELLS;
    const int32_t left = args->geometry.cell_count - first;
    const td_word_cells cells = {event, first, left < TD_WORD_CELLS ? left : TD_WORD_CELLS,
                                 (int64_t)event * args->geometry.cell_count + first};
    return cells;
}

/* Marks a word's cells that are above the growing and terminal thresholds, and counts its nodes. */
TD_INLINE void td_classify_cells(const td_calo_args *args, int64_t word, void *unused)
{
    (void)unused;
    const td_word_cells cells = td_cells_of_word(args, word);
    uint32_t nodes = 0, valid = 0;
    for (int at = 0; at < cells.count; at += TD_ELEMENTS) {
        /* Past the last cell this is 0 / 0, and a NaN is above no threshold. */
        const td_vf ratio = td_abs(td_load_first(args->energy + cells.first_row + at, cells.count - at)) /
                            td_load_first(args->geometry.noise + cells.first_cell + at, cells.count - at);
        nodes |= td_mask_bits(td_less(td_splat(args->thresholds.grow), ratio)) << at;
        valid |= td_mask_bits(td_less(td_splat(args->thresholds.terminal), ratio)) << at;
    }
    if (!td_is_leader())
        return;
    args->node_bits[word] = nodes;
    args->valid_bits[word] = valid;
    args->first_node[word] = td_count_bits(nodes);
}

/* Describes a word's nodes, and starts each as a component of its own. */
TD_INLINE void td_list_nodes(const td_calo_args *args, int64_t word)
{
    const td_word_cells cells = td_cells_of_word(args, word);
    uint32_t bits = args->node_bits[word];
    for (int32_t node = args->first_node[word]; bits; node++) {
        const int at = td_take_element(&bits);
        const int32_t cell = cells.first_cell + at, *first = args->geometry.first_neighbour + cell;
        const td_calo_node own = {cells.event, cell, first[0], first[1] - first[0]};
        const float ratio = fabsf(args->energy[cells.first_row + at]) / args->geometry.noise[own.cell];
        args->nodes[node] = own;
        args->parents[node] = node;
        args->strengths[node] = -td_index_at(&ratio, 0) * (ratio > args->thresholds.seed);
    }
}

/* A node's list of neighbours. It also prefetches a later node's, since the lists are far larger than a CPU's
 * cache, and one node's is seldom next to the last one's. */
TD_INLINE const int32_t *td_neighbours_of(const td_calo_args *args, int64_t node)
{
    enum { AHEAD = 32 };
    const td_calo_node *later = &args->nodes[node + AHEAD < args->node_count ? node + AHEAD : node];
    td_prefetch(args->geometry.neighbours + later->first_neighbour);
    td_prefetch(args->geometry.neighbours + later->first_neighbour + later->neighbour_count);
    return args->geometry.neighbours + args->nodes[node].first_neighbour;
}

/* Joins a node to those of its neighbours that are nodes too, and have a lower id. They are found 32 at a
 * time, as a mask, which avoids a branch that cannot be predicted. */
TD_INLINE void td_join_cells(const td_calo_args *args, int64_t node)
{
    const td_calo_node own = args->nodes[node];
    const int32_t *neighbours = td_neighbours_of(args, node), *end = neighbours + own.neighbour_count;
    const uint32_t *node_bits = args->node_bits + (int64_t)own.event * args->event_words;
    const int32_t *first_node = args->first_node + (int64_t)own.event * args->event_words;
    int32_t root = (int32_t)node;
    for (int count = 32; count == 32; neighbours += count) {
        uint32_t found = 0;
        for (count = 0; count < 32 && neighbours + count < end && neighbours[count] < own.cell; count++) {
            const uint32_t other = (uint32_t)neighbours[count];
            found |= (node_bits[other / TD_WORD_CELLS] >> other % TD_WORD_CELLS & 1) << count;
        }
        while (found) {
            const uint32_t other = (uint32_t)neighbours[td_take_element(&found)],
                           word = other / TD_WORD_CELLS;
            const uint32_t before = node_bits[word] & ((1U << other % TD_WORD_CELLS) - 1);
            /* In a shower, the neighbour's parent is mostly the root that this node has already found. */
            const int32_t parent = td_atomic_load(&args->parents[first_node[word] + td_count_bits(before)]);
            root = td_join_nodes(args->parents, root, parent);
        }
    }
}

/* Finds a node's root, and the strength of its component's strongest seed. */
TD_INLINE void td_bid_strength(const td_calo_args *args, int64_t node)
{
    const int32_t root = args->roots[node] = td_find_root(args->parents, (int32_t)node);
    td_atomic_min(&args->best_strengths[root], args->strengths[node]);
}

/* Finds which node that strongest seed is; of equal ones, the lowest. Also flags the roots of clusters. A
 * component with no seed is noise, and no cluster. */
TD_INLINE void td_bid_seed(const td_calo_args *args, int64_t node)
{
    const int32_t root = args->roots[node], best = args->best_strengths[root];
    if ((best < 0) & (args->strengths[node] == best))
        td_atomic_min(&args->best_seeds[root], (int32_t)node);
    args->first_found[node] = (root == node) & (best < 0);
    args->numbers[node] = -1;
}

/* Writes the sort keys of the cluster whose root is `node`, if there is one. */
TD_INLINE void td_list_found(const td_calo_args *args, int64_t node)
{
    const int32_t found = args->first_found[node];
    if (found == args->first_found[node + 1])
        return;
    args->found_seeds[found] = args->best_seeds[node];
    args->found_strengths[found] = args->best_strengths[node];
    args->found_events[found] = args->nodes[node].event;
}

/* Records a cluster's final number at its root. */
TD_INLINE void td_number_cluster(const td_calo_args *args, int64_t number)
{
    const int32_t seed = args->found_seeds[args->ranked[number]];
    args->numbers[args->roots[seed]] = (int32_t)number;
    args->seed_phis[number] = args->geometry.directions[args->nodes[seed].cell].phi;
}

/* What a node needs to label itself and its neighbours. */
typedef struct {
    int32_t label;   /* negative if the node is in no cluster */
    int32_t *labels; /* its event's */
    const int32_t *neighbours;
    td_calo_node node;
} td_claim;

TD_INLINE td_claim td_claim_of(const td_calo_args *args, int64_t node)
{
    const td_calo_node own = args->nodes[node];
    const td_claim claim = {args->numbers[args->roots[node]] - args->first_cluster[own.event],
                            args->labels + (int64_t)own.event * args->geometry.cell_count,
                            td_neighbours_of(args, node), own};
    return claim;
}

/* Labels a node and all of its neighbours. Where clusters meet, any of them may win until td_settle_cells. */
TD_INLINE void td_claim_cells(const td_calo_args *args, int64_t node)
{
    const td_claim claim = td_claim_of(args, node);
    if (claim.label < 0)
        return;
    td_atomic_store(&claim.labels[claim.node.cell], claim.label);
    for (int32_t i = 0; i < claim.node.neighbour_count; i++)
        td_atomic_store(&claim.labels[claim.neighbours[i]], claim.label);
}

/* Gives each cell that several clusters claimed to the lowest label, which has the strongest seed. Only those
 * few cells cost an atomic minimum. */
TD_INLINE void td_settle_cells(const td_calo_args *args, int64_t node)
{
    const td_claim claim = td_claim_of(args, node);
    for (int32_t i = 0; claim.label >= 0 && i < claim.node.neighbour_count; i++)
        if (td_atomic_load(&claim.labels[claim.neighbours[i]]) > claim.label)
            td_atomic_min(&claim.labels[claim.neighbours[i]], claim.label);
}

#endif
