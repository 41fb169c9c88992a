/* The seeder finds seeds: an inner, a middle and an outer hit that may lie on one track. This header runs it
 * on a device, and settings.h loads it. A loaded seeder does not change, so many lanes may run it at once.
 * docs/reference/seeding.md describes the search and its cuts. */
#ifndef TD_SRC_SEEDS_SEEDER_H
#define TD_SRC_SEEDS_SEEDER_H

#include "src/hits/columns.h"

typedef struct {
    const td_detector *detector; /* borrowed */
    td_seed_cuts cuts;
    double max_work_per_hit;             /* see td_seeder_work_limit */
    float max_z0, max_eta;               /* the range that is searched: mm from the beam spot, and |eta| */
    float z0_margin, eta_margin;         /* widen that range, or a region of interest, for the hits' errors */
    td_seed_layer layers[TD_MAX_LAYERS]; /* only those that it uses; other tables count layers in this list */
    int layer_count;
    int16_t *layer_index;                   /* shaped as the detector's `index`: a place in `layers`, or -1 */
    int16_t detector_layers[TD_MAX_LAYERS]; /* for each of `layers`, its index among the detector's */
    float least_radius;                     /* mm: the smallest r of any of the detector's layers */
    uint8_t *pairs;                         /* [inner layer][outer layer]: whether a doublet may join them */
    /* Two lists for each layer and direction, which links.h explains. Each starts at entry 2 * layer +
     * direction of `first_link` or `first_successor`. `most_links` is the length of the longest list of
     * links. */
    td_seed_link *links;
    int32_t *successors;
    int32_t first_link[2 * TD_MAX_LAYERS + 1], first_successor[2 * TD_MAX_LAYERS + 1], most_links;
    bool seeks_electrons;  /* set before loading: it then searches down to a third of each min_pt */
    bool gives_batch_rows; /* set by its owner, for seeds that name rows of the whole batch */
    bool gives_sightings;  /* set by its owner, for seeds that help to find the beam */
} td_seeder;

/* The detector's description of one of the seeder's layers. */
static inline const td_detector_layer *td_seeder_layer(const td_seeder *seeder, int layer)
{
    return &seeder->detector->layers[seeder->detector_layers[layer]];
}

/* The index among the seeder's layers of one of the detector's, or -1 if the seeder does not use it. The
 * detector must have a layer with these ids. */
static inline int td_seeder_find_layer(const td_seeder *seeder, int32_t volume_id, int32_t layer_id)
{
    return seeder->layer_index[volume_id * seeder->detector->layer_limit + layer_id];
}

/* Copies the seeder's tables to a device. Unless `*resident` is NULL afterwards, pass it to td_seeder_evict,
 * even on failure. */
td_code td_seeder_place(const td_seeder *seeder, td_device *device, void **resident, td_error *error);
void td_seeder_evict(td_device *device, void *resident);

/* The optional input "roi": a region of interest, as ranges of eta, phi and z0. */
extern const td_tensor_spec td_roi_input;
enum { TD_NO_ROI = -1 }; /* in place of that input's slot, for a model without it */

/* Checks that a region of interest has its ranges in order, and phi in radians. Accepts NULL. */
td_code td_roi_check(const td_tensor *input, td_error *error);

/* The region to search in an event, with the seeder's margins added. `input` is its region of interest. If
 * that is NULL, the region is the seeder's whole range about the beam spot `beam`. */
td_seed_region td_seeder_region(const td_seeder *seeder, const float beam[3], const td_tensor *input);

/* The most work that an event may take: `max_work_per_hit` for each hit, up to `max_work`. So a small event
 * with a pathological layout cannot hold a device for as long as the largest may. */
uint64_t td_seeder_work_limit(const td_seeder *seeder, const td_event *event);

/* Queues only the first step of td_seeder_run, for a search that needs no more: it sorts the hits by event,
 * layer and phi. It sets `args`, whose arrays are in the lane's scratch. */
td_code td_seeder_bin(const td_seeder *seeder, const void *resident, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_seed_args *args);

/* A batch's seeds, event after event. They last until the lane is reset. All but `tallies` are in device
 * memory. */
typedef struct {
    /* Host: each event's work and first seed, then one more with the total of seeds. */
    const td_seed_tally *tallies;
    /* [seed][3]: the inner, middle and outer hit. They are rows of the seed's own event, or of the whole
     * batch if the seeder has `gives_batch_rows`. */
    const int32_t *hits;
    const float *q_over_pt;       /* 1/GeV */
    const float *d0;              /* mm */
    const float *quality;         /* lower is better */
    const float *triplet_quality; /* the quality without the evidence of chained hits, for following */
    /* What each seed says of where the beam is. NULL unless the seeder has `gives_sightings`, and some
     * event's beam is sought. */
    const td_sighting *sightings;
} td_found_seeds;

/* Finds a batch's seeds. `resident` is from td_seeder_place, and `roi_slot` is the model's input for regions
 * of interest, or TD_NO_ROI. An event that needs too much work gets its own error, and its seeds mean
 * nothing. Returns a failure of the whole batch. The tallies are ready on return, while the seeds are only
 * queued. */
td_code td_seeder_run(const td_seeder *seeder, const void *resident, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_found_seeds *found);

/* The same search, for a graph: it gives the two doublets of each seed, as rows of the batch in device
 * memory. They are in no order, and some are repeated. */
td_code td_seeder_find_edges(const td_seeder *seeder, const void *resident, td_lane *lane,
                             td_event *const *events, const td_hit_batch *hits, const int32_t **sources,
                             const int32_t **targets, int32_t *count);

#endif
