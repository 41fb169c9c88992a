/* An event's hits with their truth, whether simulated or read from files. */
#ifndef TD_SRC_DATASETS_LABELLED_H
#define TD_SRC_DATASETS_LABELLED_H

#include "common/tensor.h"
#include "src/detector/detector.h"

typedef struct {
    double pt, eta, phi; /* where it was made */
    int charge;
    double vertex[3];
    uint64_t id; /* never 0 */
    int hit_count;
} td_particle;

/* Where a hit's particle really crossed the sensor. */
typedef struct {
    float position[3], momentum[3];
} td_true_hit;

/* Owns all of its arrays. */
typedef struct {
    td_hit_columns hits;
    int64_t *hit_id;
    uint64_t *particle_id;  /* of each hit; 0 is noise */
    int32_t *module_id;     /* simulated events only */
    td_true_hit *true_hits; /* or NULL. Those read from files have no momenta */
    td_particle *particles;
    int64_t particle_count;
    float beam_spot[3];     /* the origin, for an event that was read from files */
    bool has_partial_truth; /* a hit with no particle may then belong to one that is not listed */
} td_labelled_event;

/* Leaves the event zeroed. Accepts a zeroed one. */
void td_labelled_event_free(td_labelled_event *event);

/* Made within 1 mm of the beam line, with |eta| < 4. */
bool td_is_primary(const td_labelled_event *event, const td_particle *particle);
/* Such a particle with pT > 1 GeV. It is a target if it has hits on TD_TARGET_LAYERS layers. */
bool td_is_hard_primary(const td_labelled_event *event, const td_particle *particle);

enum { TD_TARGET_LAYERS = 3 };
enum { TD_HIT_TENSORS = 5 };

/* Views the hits as a request's inputs: x, y, z, volume_id, layer_id. */
void td_hit_tensors(const td_hit_columns *hits, td_tensor tensors[TD_HIT_TENSORS]);

#endif
