/* Each track is a line in the x-y plane, and those of the beam meet at a point. A vote on a grid finds it
 * among fakes and displaced tracks, and a fit that gives little weight to far tracks then refines it. */
/* The thresholds here are empirical: lower ones find a moved beam from fewer tracks, but more often take
 * displaced tracks for one. */
#include "src/hits/beam_fit.h"

#include <math.h>

enum { HALF_GRID = 20, GRID = 2 * HALF_GRID + 1 };
#define CELL (TD_BEAM_REACH / HALF_GRID) /* mm */

/* The signed distance by which a track misses a point in x-y; mm. */
static double miss_of(const td_sighting *track, const double point[2])
{
    return track->d0 + point[0] * track->sin - point[1] * track->cos;
}

/* From 1 for a track through the point, to a quarter at 3 standard deviations and next to 0 beyond. */
static double support_of(double miss, double variance)
{
    const double root = 9 * variance / (9 * variance + miss * miss);
    return root * root;
}

/* The tracks that pass a point, each counted by its support. */
typedef struct {
    double count, cos, sin, z0, z0_squared; /* sums */
    double beside;                          /* the count, if each track were moved well to one side */
} supporters;

static supporters find_supporters(const td_sighting *tracks, int count, const double point[2])
{
    supporters sum = {0};
    for (int i = 0; i < count; i++) {
        const td_sighting *track = &tracks[i];
        const double miss = miss_of(track, point), support = support_of(miss, track->variance);
        const double aside = 5 * sqrtf(track->variance);
        sum.beside +=
            (support_of(miss - aside, track->variance) + support_of(miss + aside, track->variance)) / 2;
        sum.count += support;
        sum.cos += support * track->cos;
        sum.sin += support * track->sin;
        sum.z0 += support * track->z0;
        sum.z0_squared += support * track->z0 * track->z0;
    }
    return sum;
}

/* Leaves `point` at the cell that most tracks cross. Of equal cells, the nearest wins. */
static void vote(const td_sighting *tracks, int count, double point[2])
{
    int votes[GRID][GRID] = {{0}};
    for (int i = 0; i < count; i++) {
        const td_sighting *track = &tracks[i];
        const bool along_x = fabsf(track->cos) > fabsf(track->sin);
        const double slope = along_x ? track->sin / track->cos : track->cos / track->sin;
        const double start = track->d0 / (along_x ? track->cos : -track->sin) / CELL + HALF_GRID + 0.5;
        for (int step = 0; step < GRID; step++) {
            const double across = start + slope * (step - HALF_GRID);
            if (across >= 0 && across < GRID)
                ++*(along_x ? &votes[step][(int)across] : &votes[(int)across][step]);
        }
    }
    int best = 0;
    for (int x = -HALF_GRID; x <= HALF_GRID; x++)
        for (int y = -HALF_GRID; y <= HALF_GRID; y++) {
            const int merit = votes[x + HALF_GRID][y + HALF_GRID] * GRID * GRID - x * x - y * y;
            if (merit > best) {
                best = merit;
                point[0] = x * CELL;
                point[1] = y * CELL;
            }
        }
}

/* One round of reweighted least squares, with `blur` added to each track's error. Returns the chi2 of the
 * point against the assumed one. */
static double refine(const td_sighting *tracks, int count, double blur, double point[2])
{
    const double prior = 1; /* per mm^2: holds the point back where all tracks run one way */
    double xx = prior, xy = 0, yy = prior, x = -prior * point[0], y = -prior * point[1];
    for (int i = 0; i < count; i++) {
        const td_sighting *track = &tracks[i];
        const double miss = miss_of(track, point), variance = track->variance + blur * blur;
        const double weight = support_of(miss, variance) / variance;
        xx += weight * track->sin * track->sin;
        xy -= weight * track->sin * track->cos;
        yy += weight * track->cos * track->cos;
        x -= weight * track->sin * miss;
        y += weight * track->cos * miss;
    }
    point[0] += (yy * x - xy * y) / (xx * yy - xy * xy);
    point[1] += (xx * y - xy * x) / (xx * yy - xy * xy);
    return xx * point[0] * point[0] + 2 * xy * point[0] * point[1] + yy * point[1] * point[1];
}

/* The tracks of a decay meet off the beam too, but they run one way, from one place along it. */
static bool may_be_a_decay(const supporters *tracks)
{
    const double one_way = 0.7; /* the least length of the mean of their unit directions */
    const double one_place = 5; /* the greatest spread of their z0; mm */
    const double z0 = tracks->z0 / tracks->count;
    return hypot(tracks->cos, tracks->sin) > one_way * tracks->count &&
           tracks->z0_squared / tracks->count - z0 * z0 < one_place * one_place;
}

/* Whether more tracks pass the fit's point than pass `assumed`, beyond what the fit's own freedom gives. */
static void compare_points(const td_sighting *tracks, int count, const double assumed[2], td_beam_fit *fit)
{
    const double least_gain = 2.5, sigmas = 3.5; /* in tracks, and in standard deviations of the gain */
    const double nearly_all =
        0.7; /* a few tracks cannot reach `sigmas`, so this share of their changes must be gains instead */
    double gain = 0, changes = 0, variance = 0;
    for (int i = 0; i < count; i++) {
        const td_sighting *track = &tracks[i];
        const double change = support_of(miss_of(track, fit->shift), track->variance) -
                              support_of(miss_of(track, assumed), track->variance);
        gain += change;
        changes += fabs(change);
        variance += change * change;
    }
    fit->has_better = gain > least_gain;
    fit->is_elsewhere = fit->has_better && gain > fmin(sigmas * sqrt(variance), nearly_all * changes);
}

/* Displaced tracks may be thick about a point, but they are as thick beside it. */
static bool could_be_a_beam(const supporters *tracks)
{
    return tracks->count > 2 * tracks->beside && !may_be_a_decay(tracks);
}

/* More than would meet by chance, if they were all fakes or displaced. Any two tracks meet somewhere. */
static bool are_enough(const supporters *tracks, int count)
{
    const double by_chance = fmax(0.15 * count, 1.5 * tracks->beside);
    return tracks->count > 2 + by_chance + 2.5 * sqrt(by_chance) && could_be_a_beam(tracks);
}

td_beam_fit td_fit_beam(const td_sighting *tracks, int count)
{
    enum { ROUNDS = 5 };
    const double assumed[2] = {0, 0};
    const double most = 0.7; /* if this share of the tracks pass the assumed point, no vote is needed */
    const supporters before = find_supporters(tracks, count, assumed);
    td_beam_fit fit = {are_enough(&before, count), .support = before.count};
    if (before.count < most * count)
        vote(tracks, count, fit.shift);
    double chi2 = 0;
    for (int round = 0; round < ROUNDS; round++)
        chi2 = refine(tracks, count, round < 2 ? CELL / (2 + 2 * round) : 0, fit.shift);
    const supporters after = find_supporters(tracks, count, fit.shift);
    if (could_be_a_beam(&after))
        compare_points(tracks, count, assumed, &fit);
    /* Rough tracks pass both points, and only their mean tells which is the beam. */
    const double hint = 5, proof = 12; /* in chi2 */
    if (could_be_a_beam(&after) && before.count > 0.4 * count) {
        fit.has_better |= chi2 > hint && hypot(fit.shift[0], fit.shift[1]) > CELL / 2;
        fit.is_elsewhere |= chi2 > proof && hypot(fit.shift[0], fit.shift[1]) > 2 * CELL;
    }
    return fit;
}
