/* Triplet seeding, from a model's settings to seeds in device memory. */
#ifndef TD_SRC_SEEDS_SEEDER_H
#define TD_SRC_SEEDS_SEEDER_H

#include "src/hits/columns.h"

typedef struct {
    const td_detector *detector; /* borrowed */
    td_seed_cuts cuts;
    double max_work_per_hit;
    float max_z0, max_eta;
    float z0_margin, eta_margin;         /* added to those and to a region of interest, for resolution */
    td_seed_layer layers[TD_MAX_LAYERS]; /* those that it uses */
    int layer_count;
    int16_t *layer_index;                   /* as the detector's index, but into `layers` */
    int16_t detector_layers[TD_MAX_LAYERS]; /* the other way */
    float least_radius;                     /* of any of the detector's layers */
    uint8_t *pairs;                         /* [inner layer][outer layer]: whether a doublet may join them */
    /* As td_seed_args has them. */
    td_seed_link *links;
    int32_t *successors;
    int32_t first_link[2 * TD_MAX_LAYERS + 1], first_successor[2 * TD_MAX_LAYERS + 1], most_links;
    bool gives_batch_rows, gives_sightings;
} td_seeder;

static inline const td_detector_layer *td_seeder_layer(const td_seeder *seeder, int layer)
{
    return &seeder->detector->layers[seeder->detector_layers[layer]];
}

/* As for a kind. */
td_code td_seeder_place(const td_seeder *seeder, td_device *device, void **resident, td_error *error);
void td_seeder_evict(td_device *device, void *resident);

/* A region of interest. */
extern const td_tensor_spec td_roi_input;
enum { TD_NO_ROI = -1 };
/* Accepts NULL. */
td_code td_roi_check(const td_tensor *input, td_error *error);
/* Where to search. A NULL `input` means everywhere. */
td_seed_region td_seeder_region(const td_seeder *seeder, const float beam[3], const td_tensor *input);

/* A small event is not given the time of the largest. Its tally starts that far below max_work. */
uint64_t td_seeder_work_limit(const td_seeder *seeder, const td_event *event);

/* The first step of td_seeder_run, for other searches: sorts the hits by event, layer and phi. */
td_code td_seeder_bin(const td_seeder *seeder, const void *resident, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_seed_args *args);

typedef struct {
    const td_seed_tally *tallies; /* host scratch: event_count + 1 */
    /* Device scratch. */
    const int32_t *hits; /* [seeds][3]: rows of the seed's own event, unless `gives_batch_rows` */
    const float *q_over_pt, *d0, *quality;
    const float *triplet_quality; /* as in td_seed */
    const td_sighting *sightings; /* NULL, unless the seeder `gives_sightings` and an event seeks its beam */
} td_found_seeds;

/* `roi_slot` is the model's input for regions of interest, or TD_NO_ROI. An event that needs too much work
 * gets its own error, and its seeds mean nothing. */
td_code td_seeder_run(const td_seeder *seeder, const void *resident, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_found_seeds *found);

#endif
