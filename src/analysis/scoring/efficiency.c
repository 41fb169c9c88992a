#include "src/analysis/scoring/efficiency.h"

#include <math.h>

/* In GeV. The last bin also takes the particles beyond it. */
static const double pt_edges[TD_PT_BINS + 1] = {0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1,
                                                1.25, 1.5, 2,   3,   5,   10,  30,   100};

void td_count_efficiency(td_efficiency_counts *counts, const td_labelled_event *event,
                         const td_track_match *match)
{
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        if (match->particles[i].layers < TD_TARGET_LAYERS || !td_is_primary(event, particle) ||
            particle->pt <= counts->min_pt)
            continue;
        const int eta_bin = (int)fmin(
            (particle->eta + TD_MAX_BINNED_ETA) / (2 * TD_MAX_BINNED_ETA) * TD_ETA_BINS, TD_ETA_BINS - 1);
        int pt_bin = 0;
        while (pt_bin < TD_PT_BINS - 1 && particle->pt > pt_edges[pt_bin + 1])
            pt_bin++;
        td_efficiency_bin *bins[] = {&counts->all, &counts->by_eta[eta_bin], &counts->by_pt[pt_bin]};
        for (size_t j = 0; j < TD_COUNT(bins); j++) {
            bins[j]->particles++;
            bins[j]->found += match->particles[i].track >= 0;
        }
    }
}

static td_efficiency_point point_of(td_efficiency_bin bin, double middle, double low, double high)
{
    const double n = (double)bin.particles, share = (double)bin.found / n;
    const double centre = (n * share + 0.5) / (n + 1), half = sqrt(n * share * (1 - share) + 0.25) / (n + 1);
    return (td_efficiency_point){bin.particles, middle, low, high, share, centre - half, centre + half};
}

int td_efficiency_by_eta(const td_efficiency_counts *counts, td_efficiency_point points[TD_ETA_BINS])
{
    int count = 0;
    for (int i = 0; i < TD_ETA_BINS; i++) {
        const double width = 2 * TD_MAX_BINNED_ETA / TD_ETA_BINS, low = i * width - TD_MAX_BINNED_ETA;
        if (counts->by_eta[i].particles > 0)
            points[count++] = point_of(counts->by_eta[i], low + width / 2, low, low + width);
    }
    return count;
}

int td_efficiency_by_pt(const td_efficiency_counts *counts, td_efficiency_point points[TD_PT_BINS])
{
    int count = 0;
    for (int i = 0; i < TD_PT_BINS; i++) {
        const double low = fmax(pt_edges[i], counts->min_pt);
        const double high = fmax(pt_edges[i + 1], i == TD_PT_BINS - 1 ? 2 * low : 0);
        if (counts->by_pt[i].particles > 0)
            points[count++] = point_of(counts->by_pt[i], sqrt(low * high), low, high);
    }
    return count;
}
