#include "src/analysis/scoring/efficiency.h"

#include <math.h>

#include "src/analysis/scoring/true_helix.h"

/* In GeV and mm. The first and last bins also take the particles beyond them. */
static const double edges[TD_EFFICIENCY_AXES][TD_EFFICIENCY_BINS + 1] = {
    [TD_BY_PT] = {0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1, 1.25, 1.5, 2, 3, 5, 10, 30, 100},
    [TD_BY_D0] = {0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500}};

double td_max_binned_eta(const td_efficiency_counts *counts)
{
    const double widest = 6; /* beyond any tracker */
    return fmin(counts->selection->eta[1], widest);
}

static double low_edge(const td_efficiency_counts *counts, td_efficiency_axis axis, int bin)
{
    return axis == TD_BY_ETA ? td_max_binned_eta(counts) * (2.0 * bin / TD_EFFICIENCY_BINS - 1)
                             : edges[axis][bin];
}

static void add_particle(td_efficiency_bin *bin, bool is_found)
{
    bin->particles++;
    bin->found += is_found;
}

void td_count_efficiency(td_efficiency_counts *counts, const td_labelled_event *event,
                         const td_track_match *match)
{
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        if (!td_is_target(event, particle, match->particles[i].layers))
            continue;
        const double values[] = {particle->eta, particle->pt,
                                 fabs(td_true_perigee(event, particle, event->beam_spot).d0)};
        add_particle(&counts->all, match->particles[i].track >= 0);
        for (int axis = 0; axis < TD_EFFICIENCY_AXES; axis++) {
            int bin = 0;
            while (bin < TD_EFFICIENCY_BINS - 1 && values[axis] > low_edge(counts, axis, bin + 1))
                bin++;
            add_particle(&counts->bins[axis][bin], match->particles[i].track >= 0);
        }
    }
}

static td_efficiency_point point_of(td_efficiency_bin bin, double middle, double low, double high)
{
    const double n = (double)bin.particles, share = (double)bin.found / n;
    const double centre = (n * share + 0.5) / (n + 1), half = sqrt(n * share * (1 - share) + 0.25) / (n + 1);
    return (td_efficiency_point){bin.particles, middle, low, high, share, centre - half, centre + half};
}

/* A bin of a logarithmic axis, cut to the range that was selected. */
static td_efficiency_point point_within(td_efficiency_bin bin, double low, double high, const double range[2])
{
    low = fmax(low, range[0]);
    high = fmin(high > low ? high : 2 * low, range[1]);
    low = low < high ? low : high / 2;
    return point_of(bin, sqrt(low * high), low, high);
}

int td_efficiency_points(const td_efficiency_counts *counts, td_efficiency_axis axis,
                         td_efficiency_point points[TD_EFFICIENCY_BINS])
{
    const double *range = axis == TD_BY_PT ? counts->selection->pt : counts->selection->d0;
    int count = 0;
    for (int i = 0; i < TD_EFFICIENCY_BINS; i++) {
        const td_efficiency_bin bin = counts->bins[axis][i];
        const double low = low_edge(counts, axis, i), high = low_edge(counts, axis, i + 1);
        if (bin.particles > 0)
            points[count++] = axis == TD_BY_ETA ? point_of(bin, (low + high) / 2, low, high)
                                                : point_within(bin, low, high, range);
    }
    return count;
}
