/* Adds up each cluster's energy and direction. Cells are summed in runs, and the runs in order of cell, so
 * every device rounds alike. */
#ifndef TD_KERNELS_CALO_SUMS_H
#define TD_KERNELS_CALO_SUMS_H

#include "kernels/calo/grow.h"
#include "kernels/maths.h"

/* Finds where runs start in a word, and counts them. Cells below the terminal threshold are in none. */
TD_INLINE void td_mark_runs(const td_calo_args *args, int64_t word, void *unused)
{
    (void)unused;
    const td_word_cells cells = td_cells_of_word(args, word);
    const float *labels = (const float *)args->labels + cells.first_row;
    uint32_t labelled = 0, repeats = 0;
    for (int at = 0; at < cells.count; at += TD_ELEMENTS) {
        const td_vi own = td_to_bits(td_load_first(labels + at, cells.count - at));
        const td_vi before = td_to_bits(td_load_first(labels + at - 1, cells.count - at));
        labelled |= td_sign_bits(~own) << at;
        repeats |= td_mask_bits(td_equal(own ^ before, 0)) << at;
    }
    labelled &= UINT32_MAX >> (TD_WORD_CELLS - cells.count);
    const uint32_t kept = labelled & args->valid_bits[word], starts = kept & ~(repeats & kept << 1);
    if (!td_is_leader())
        return;
    args->run_bits[word] = starts;
    args->labelled_bits[word] = labelled;
    args->first_run[word] = td_count_bits(starts);
}

/* Brings an angle from within 2 pi of zero to within pi. */
TD_INLINE float td_wrap_phi(float phi)
{
    return phi > TD_PI ? phi - 2 * TD_PI : phi < -TD_PI ? phi + 2 * TD_PI : phi;
}

/* Sums each run of a word, and takes the labels off cells below the terminal threshold. Runs are short, and a
 * branch at the end of each would be mispredicted, so every cell stores its run's sums so far. */
TD_INLINE void td_sum_runs(const td_calo_args *args, int64_t word)
{
    const td_word_cells cells = td_cells_of_word(args, word);
    int32_t *labels = args->labels + cells.first_row;
    const float *energies = args->energy + cells.first_row;
    const td_cell_direction *directions = args->geometry.directions + cells.first_cell;
    const uint32_t starts = args->run_bits[word], labelled = args->labelled_bits[word],
                   valid = args->valid_bits[word];
    for (uint32_t strays = labelled & ~valid; strays;)
        labels[td_take_element(&strays)] = -1;
    const int32_t first_cluster = args->first_cluster[cells.event];
    int32_t run = args->first_run[word] - 1;
    td_calo_sums sums = {0, 0, 0, 0};
    for (uint32_t left = labelled & valid; left;) {
        const int at = td_take_element(&left);
        const int32_t is_start = (int32_t)(starts >> at & 1), cluster = first_cluster + labels[at];
        const double energy = (double)energies[at], weight = fabs(energy), carry = 1 - is_start;
        sums.energy = carry * sums.energy + energy;
        sums.weight = carry * sums.weight + weight;
        sums.eta = carry * sums.eta + weight * (double)directions[at].eta;
        sums.phi =
            carry * sums.phi + weight * (double)td_wrap_phi(directions[at].phi - args->seed_phis[cluster]);
        run += is_start;
        args->run_sums[run] = sums;
        args->run_clusters[run] = cluster;
    }
}

/* cosh(x) for |x| up to 20, with the same bits on every device: Taylor's series at x / 256, and then eight
 * doublings of the angle. */
TD_INLINE double td_cosh(double x)
{
    const double x2 = x * x * 0x1p-16;
    double excess = x2 / 2 * (1 + x2 / 12 * (1 + x2 / 30 * (1 + x2 / 56))); /* the cosh, less 1 */
    for (int i = 0; i < 8; i++)
        excess = 2 * excess * (excess + 2);
    return 1 + excess;
}

TD_INLINE void td_sum_cluster(const td_calo_args *args, int64_t cluster)
{
    td_calo_sums sums = {0, 0, 0, 0};
    for (int32_t at = args->first_cluster_run[cluster]; at < args->first_cluster_run[cluster + 1]; at++) {
        const td_calo_sums *run = &args->run_sums[args->runs[at]];
        sums.energy += run->energy;
        sums.weight += run->weight;
        sums.eta += run->eta;
        sums.phi += run->phi;
    }
    const double eta = sums.eta / sums.weight;
    args->columns[TD_CLUSTER_ENERGY][cluster] = (float)sums.energy;
    args->columns[TD_CLUSTER_ET][cluster] = (float)(sums.energy / td_cosh(eta));
    args->columns[TD_CLUSTER_ETA][cluster] = (float)eta;
    args->columns[TD_CLUSTER_PHI][cluster] =
        td_wrap_phi(args->seed_phis[cluster] + (float)(sums.phi / sums.weight));
}

#endif
