#include "src/analysis/survey/track_model.h"

#include <math.h>
#include <string.h>

#include "kernels/constants.h"
#include "src/detector/helix.h"
#include "src/detector/species.h"

/* Turns of the path add up to one: `angle` radians about the point `moment` / `angle`. */
typedef struct {
    double angle, moment[2];
} rotation;

/* A place on the path. */
typedef struct {
    td_helix helix;
    double path;      /* from the start, in x-y */
    rotation bending; /* what the field has done so far, for each 1/GeV of the starting q/pT */
} place;

/* Where the path scatters, and the two noises that it gives, in phi and in tau. */
typedef struct {
    place at;
    double angle; /* RMS */
    td_noise *noises;
} kink;

typedef struct {
    const td_detector *detector;
    const td_field_map *grid;
    const td_survey_track *track;
    td_track_model *model;
    place start, now;
    double softness; /* 1 / (momentum times speed) */
    double lost;     /* the share of its momentum so far, for each unit of the detector's `ionisation` */
    rotation by_ionisation;
    kink kinks[TD_MAX_KINKS];
    int kink_count;
    rotation by_node[TD_NODES]; /* for each tesla */
} tracer;

static void add_turn(rotation *sum, double angle, const td_helix *about)
{
    sum->angle += angle;
    sum->moment[0] += angle * about->x;
    sum->moment[1] += angle * about->y;
}

/* Adds to a hit's two residuals what `scale` times a rotation does to the track that passes it. */
static void add_rotation(double residuals[2], const td_helix *at, rotation turn, double scale)
{
    const double dx = turn.angle * at->x - turn.moment[0], dy = turn.angle * at->y - turn.moment[1];
    const double cosine = cos(at->phi), sine = sin(at->phi);
    residuals[0] += scale * (dx * cosine + dy * sine);
    residuals[1] -= scale * at->tau * (dx * sine - dy * cosine);
}

static rotation bending_between(const place *from, const place *to)
{
    return (rotation){
        to->bending.angle - from->bending.angle,
        {to->bending.moment[0] - from->bending.moment[0], to->bending.moment[1] - from->bending.moment[1]}};
}

static rotation turn_at(const place *at)
{
    return (rotation){1, {at->helix.x, at->helix.y}};
}

static void feel_nodes(tracer *self, const td_helix *middle, double turn_per_tesla)
{
    float in_r, in_z;
    const int cell = td_field_axis_interval(self->grid->z, (float)fabs(middle->z), &in_z) * TD_R_NODES +
                     td_field_axis_interval(self->grid->r, (float)hypot(middle->x, middle->y), &in_r);
    for (int corner = 0; corner < 4; corner++) {
        const int node = cell + (corner & 1) + (corner >> 1) * TD_R_NODES;
        if (!self->model->feels[node])
            memset(self->model->by_node[node], 0, sizeof *self->model->by_node);
        self->model->feels[node] = true;
        add_turn(&self->by_node[node],
                 turn_per_tesla * (corner & 1 ? in_r : 1 - in_r) * (corner & 2 ? in_z : 1 - in_z), middle);
    }
}

/* Goes `path` further, in pieces that each take the field at their middle. */
static void advance(tracer *self, double path)
{
    const double longest = 150; /* mm in space, over which a solenoid's field is nearly even */
    const int most = 8, pieces = (int)fmin(1 + fabs(path) * hypot(1, self->now.helix.tau) / longest, most);
    const double most_lost = 0.5, gain = 1 / (1 - fmin(self->detector->ionisation * self->lost, most_lost));
    const double q_over_pt = gain * self->track->start[TD_START_Q_OVER_PT], step = path / pieces;
    td_helix *helix = &self->now.helix;
    for (int i = 0; i < pieces; i++) {
        const td_helix middle = td_helix_advance(*helix, step / 2);
        const double tesla =
            td_detector_field(self->detector, (float)hypot(middle.x, middle.y), (float)middle.z);
        helix->curvature = td_helix_curvature(q_over_pt, tesla);
        *helix = td_helix_advance(*helix, step);
        add_turn(&self->now.bending, -TD_GEV_PER_TESLA_MM * tesla * gain * step, &middle);
        add_turn(&self->by_ionisation, helix->curvature * self->lost * step, &middle);
        feel_nodes(self, &middle, -TD_GEV_PER_TESLA_MM * q_over_pt * step);
    }
    self->now.path += path;
}

/* The path to where a helix passes a point most closely in x-y. */
static double path_to(const td_helix *helix, const double point[3])
{
    const double dx = point[0] - helix->x, dy = point[1] - helix->y, k = helix->curvature;
    const double cosine = cos(helix->phi), sine = sin(helix->phi);
    return atan2(k * (dx * cosine + dy * sine), 1 - k * (dy * cosine - dx * sine)) / k;
}

static td_noise *add_noise(td_track_model *model, td_noise_source source, int surface, int end)
{
    td_noise *noise = &model->noises[model->noise_count++];
    *noise = (td_noise){.first = model->count, end, source, surface};
    return noise;
}

/* Scatters and slows the track where it is. */
static void add_kink(tracer *self, int surface)
{
    const td_detector_layer *layer = td_surface_at(self->detector, surface);
    const td_helix *helix = &self->now.helix;
    const double normal = layer->is_barrel ? cos(helix->phi - atan2(helix->y, helix->x)) : helix->tau;
    const double slant = fmin(hypot(1, helix->tau) / fabs(normal), TD_MAX_SLANT);
    const double path = layer->scattering > 0 ? layer->scattering : layer->material * slant;
    const double momentum = hypot(1, helix->tau) / fmax(fabs(self->track->start[TD_START_Q_OVER_PT]), 1e-3);
    self->lost += path * td_stopping_power(momentum, TD_PION_MASS) * self->softness;
    if (self->kink_count == TD_MAX_KINKS)
        return;
    kink *own = &self->kinks[self->kink_count++];
    *own =
        (kink){self->now, self->softness * td_highland(path), &self->model->noises[self->model->noise_count]};
    for (int plane = 0; plane < 2; plane++)
        add_noise(self->model, TD_SCATTERING_KINK, surface, 2 * self->track->hit_count)->slant = slant;
}

/* Goes to a hit, and scatters in the surfaces on the way, apart from the layers at its two ends. */
static void travel(tracer *self, const double point[3], int from_layer, int to_layer)
{
    const td_detector *detector = self->detector;
    const td_helix *helix = &self->now.helix;
    const double from[] = {hypot(helix->x, helix->y), helix->z}, to[] = {hypot(point[0], point[1]), point[2]};
    td_line_crossing met[TD_MAX_KINKS]; /* each one's `r` is its share of the way */
    int count = 0;
    for (int i = 0; from_layer != to_layer && i < detector->layer_count + detector->support_count; i++) {
        const double share = td_layer_crossing(td_surface_at(detector, i), from, to, 0);
        if (i == from_layer || i == to_layer || !(share > 0 && share < 1) || count == TD_MAX_KINKS)
            continue;
        int at = count++;
        for (; at > 0 && met[at - 1].r > share; at--)
            met[at] = met[at - 1];
        met[at] = (td_line_crossing){share, i};
    }
    const double whole = path_to(helix, point);
    for (int i = 0; i < count; i++) {
        advance(self, whole * (met[i].r - (i > 0 ? met[i - 1].r : 0)));
        add_kink(self, met[i].layer);
    }
    advance(self, path_to(helix, point));
}

/* Fills in how the hit that the path is at moves with everything before it. A change of tau keeps the
 * momentum at a kink, and so changes pT. */
static void add_effects(tracer *self)
{
    td_track_model *model = self->model;
    const int row = model->count;
    const place *now = &self->now;
    const td_helix *at = &now->helix;
    const double secant = hypot(1, at->tau), turned = at->phi - self->start.helix.phi;
    model->by_start[TD_START_Z][row + 1] = 1;
    add_rotation(model->by_start[TD_START_PHI] + row, at, turn_at(&self->start), 1);
    model->by_start[TD_START_TAU][row + 1] = now->path;
    add_rotation(model->by_start[TD_START_Q_OVER_PT] + row, at, now->bending, !self->track->knows_momentum);
    model->by_origin[row] = cos(turned);
    model->by_origin[row + 1] = -at->tau * sin(turned);
    model->by_ionisation[row] = model->by_ionisation[row + 1] = 0;
    add_rotation(model->by_ionisation + row, at, self->by_ionisation, 1);
    for (int node = 0; node < TD_NODES; node++)
        if (model->feels[node])
            add_rotation(model->by_node[node] + row, at, self->by_node[node], 1);
    for (const kink *own = self->kinks; own < self->kinks + self->kink_count; own++) {
        add_rotation(own->noises[0].shifts + row, at, turn_at(&own->at), own->angle * secant);
        add_rotation(own->noises[1].shifts + row, at, bending_between(&own->at, now),
                     own->angle * at->tau * self->track->start[TD_START_Q_OVER_PT]);
        own->noises[1].shifts[row + 1] += own->angle * secant * secant * (now->path - own->at.path);
    }
}

/* Adds a hit's residuals and its own three errors. */
static void add_hit(tracer *self, const td_survey_event *event, int32_t hit, int surface,
                    const double point[3])
{
    td_track_model *model = self->model;
    const td_detector_layer *layer = &self->detector->layers[surface];
    const td_helix *at = &self->now.helix;
    const int row = model->count;
    const double dx = point[0] - at->x, dy = point[1] - at->y, ahead = dx * cos(at->phi) + dy * sin(at->phi);
    model->residuals[row] = dy * cos(at->phi) - dx * sin(at->phi) - at->curvature * ahead * ahead / 2;
    model->residuals[row + 1] = point[2] - at->z - at->tau * ahead;

    const double phi = atan2(point[1], point[0]);
    const double incidence = at->phi - phi - td_strip_tilt(layer, hypot(point[0], point[1]), phi);
    const struct {
        td_noise_source source;
        const float *given;
        double shifts[2];
    } axes[] = {
        {(td_noise_source)TD_ACROSS, NULL, {cos(incidence), -at->tau * sin(incidence)}},
        {layer->is_barrel ? TD_DEPTH : TD_ALONG, event->var_r, {-sin(incidence), -at->tau * cos(incidence)}},
        {layer->is_barrel ? TD_ALONG : TD_DEPTH, event->var_z, {0, 1}},
    };
    for (size_t i = 0; i < TD_COUNT(axes); i++) {
        const bool is_given = axes[i].given && axes[i].given[hit] > 0;
        const double error = is_given                     ? sqrtf(axes[i].given[hit])
                             : axes[i].source == TD_DEPTH ? layer->depth_error
                                                          : layer->resolution[axes[i].source];
        td_noise *noise = add_noise(model, is_given ? TD_GIVEN_ERROR : axes[i].source, surface, row + 2);
        noise->shifts[row] = error * axes[i].shifts[0];
        noise->shifts[row + 1] = error * axes[i].shifts[1];
    }
    model->count += 2;
}

/* As in the fit, a weak field does not measure the momentum, and a pT of 1 GeV is assumed. */
static double softness_of(const td_detector *detector, const td_survey_track *track)
{
    const double assumed = track->knows_momentum ? 0 : td_field_weakness(td_detector_field(detector, 0, 0));
    const double measured = (1 - assumed) * track->start[TD_START_Q_OVER_PT],
                 tau = track->start[TD_START_TAU];
    const double inverse_p2 = (measured * measured + assumed) / (1 + tau * tau);
    return sqrt(inverse_p2 * (1 + TD_PION_MASS * TD_PION_MASS * inverse_p2));
}

bool td_model_track(const td_surveyor *surveyor, const td_survey_track *track, const td_field_map *grid,
                    td_track_model *model)
{
    const td_detector *detector = surveyor->detector;
    const td_survey_event *event = &surveyor->input->events[track->event];
    const td_hit_columns *hits = &event->labelled.hits;
    const double *start = track->start;
    const place first = {{track->origin[0], track->origin[1], start[TD_START_Z], start[TD_START_PHI],
                          start[TD_START_TAU],
                          td_helix_curvature(start[TD_START_Q_OVER_PT], td_detector_field(detector, 0, 0))}};
    tracer self = {detector, grid, track, model, first, first, softness_of(detector, track)};
    model->count = model->noise_count = 0;
    memset(model->by_start, 0, sizeof model->by_start);
    memset(model->feels, 0, sizeof model->feels);
    td_noise *beam = track->knows_origin ? NULL : add_noise(model, TD_BEAM_WIDTH, 0, 2 * track->hit_count);
    for (int i = 0, last = -1; i < track->hit_count; i++) {
        const int32_t hit = track->rows[i];
        const int layer = td_layer_of(detector, hits, hit);
        const double x = hits->x[hit], y = hits->y[hit],
                     turn = detector->layers[layer].phi_shift / hypot(x, y);
        const double point[] = {x + turn * y, y - turn * x, hits->z[hit]};
        if (last >= 0 && last != layer) /* a layer scatters once, after the last of its hits */
            add_kink(&self, last);
        travel(&self, point, last, layer);
        if (!isfinite(self.now.path + self.now.helix.z))
            return false;
        add_effects(&self);
        add_hit(&self, event, hit, last = layer, point);
    }
    for (int row = 0; beam && row < model->count; row++)
        beam->shifts[row] = detector->beam_size[0] * model->by_origin[row];
    return true;
}
