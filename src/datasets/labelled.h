/* An event's hits with their truth, whether simulated or read from files. Lengths are in mm and momenta in
 * GeV. */
#ifndef TD_SRC_DATASETS_LABELLED_H
#define TD_SRC_DATASETS_LABELLED_H

#include "common/tensor.h"
#include "src/detector/detector.h"

/* A true particle. */
typedef struct {
    double pt, eta, phi; /* its momentum where it was made */
    int charge;          /* 0 if a file does not say */
    double vertex[3];    /* where it was made */
    uint64_t id;         /* never 0, which stands for noise */
    int hit_count;       /* in the whole detector; 0 if a file does not say */
    int32_t type;        /* PDG's number; 0 if it is not known */
    bool is_secondary;   /* it was made in the material, and not by a collision or a decay */
} td_particle;

/* Where a hit's particle really crossed the sensor. */
typedef struct {
    float position[3], momentum[3];
} td_true_hit;

/* It owns all of its arrays, including the hits' columns. An event without truth has no `particle_id` and no
 * particles. */
typedef struct {
    td_hit_columns hits;
    int64_t *hit_id;        /* for each hit, the id by which files name it */
    uint64_t *particle_id;  /* for each hit, the id of its particle, or 0 for noise */
    int32_t *module_id;     /* for each hit; NULL unless the event was simulated */
    td_true_hit *true_hits; /* for each hit, or NULL; those read from files have no momenta */
    td_particle *particles;
    int64_t particle_count;
    float beam_spot[3];     /* the readers leave it at the origin */
    bool has_partial_truth; /* a hit marked as noise may belong to a particle that is not listed */
    float true_field;       /* tesla, near the beam; the readers leave it at 0 */
    const struct td_selection *selection; /* borrowed: the targets of its scores; NULL for the usual ones */
} td_labelled_event;

/* Frees the event's arrays, and zeroes it. Accepts a zeroed event. */
void td_labelled_event_free(td_labelled_event *event);

/* docs/reference/trackctl.md promises these limits, so that scores can be compared. */
#define TD_PRIMARY_MAX_ETA 4.0
#define TD_PRIMARY_MAX_RADIUS 1.0 /* mm */
#define TD_HARD_MIN_PT 1.0        /* GeV */

/* How far from the event's beam line a particle was made. */
double td_vertex_radius(const td_labelled_event *event, const td_particle *particle);

/* Whether a particle was made within 1 mm of the event's beam line, with |eta| below 4. */
bool td_is_primary(const td_labelled_event *event, const td_particle *particle);

/* Whether a particle is a primary with pT above 1 GeV. Efficiencies are usually of these. */
bool td_is_hard_primary(const td_labelled_event *event, const td_particle *particle);

/* A particle needs hits on this many layers to be a target, since fewer do not define a helix. */
enum { TD_TARGET_LAYERS = 3 };

enum { TD_HIT_TENSORS = 5 };

/* Fills in tensors that view the hits as a model's inputs: x, y, z, volume_id and layer_id. */
void td_hit_tensors(const td_hit_columns *hits, td_tensor tensors[TD_HIT_TENSORS]);

#endif
