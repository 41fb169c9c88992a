/* Showers in a simulated calorimeter. Each is many spots of equal energy, scattered about its axis. */
#include <string.h>

#include "src/simulation/calorimeter.h"
#include "src/simulation/random.h"

typedef struct {
    const td_calorimeter *calorimeter;
    td_random random;
    double max_eta;
    float *energy;
} shower_event;

/* The id of the layer's cell in this direction, or -1 if the layer does not reach that eta. */
static int32_t cell_at(const td_calo_layer *layer, double eta, double phi)
{
    for (const td_calo_region *region = layer->regions; region < layer->regions + layer->region_count;
         region++) {
        const double row = (eta - region->min_eta) / (region->max_eta - region->min_eta) * region->eta_cells;
        if (row < 0 || row >= region->eta_cells)
            continue;
        const double turns = phi / (2 * M_PI) + 0.5;
        const int column = (int)((turns - floor(turns)) * region->phi_cells) % region->phi_cells;
        return region->first_cell + (int)row * region->phi_cells + column;
    }
    return -1;
}

/* Puts one spot in a layer drawn by the layers' shares. If that layer does not reach the spot's eta, the next
 * one out that does takes it. */
static void add_spot(shower_event *event, int type, double eta, double phi, double energy)
{
    const td_calo_layer *layer = event->calorimeter->layers, *end = layer + event->calorimeter->layer_count;
    double depth = td_random_uniform(&event->random, 0, 1);
    while (layer < end && (depth -= layer->shares[type]) >= 0)
        layer++;
    const double distance = layer < end ? layer->widths[type] * td_random_exponential(&event->random) : 0;
    const double angle = td_random_uniform(&event->random, 0, 2 * M_PI);
    int32_t cell = -1;
    for (; layer < end && cell < 0; layer++)
        cell = cell_at(layer, eta + distance * cos(angle), phi + distance * sin(angle));
    if (cell >= 0)
        event->energy[cell] += (float)energy;
}

static void add_shower(shower_event *event, double et, double eta, double phi)
{
    const double photon_share = 0.3; /* about a third of pions are neutral, and decay to photons */
    /* These are empirical. Fewer spots make a lumpier shower, as a hadron's is, and the limit bounds the
     * time. */
    const double spots_per_gev = 30, photon_smoothness = 3, most_spots = 2000;
    const int type = td_random_chance(&event->random, photon_share) ? TD_PHOTON : TD_HADRON;
    const int spots =
        1 + (int)fmin(et * spots_per_gev * (type == TD_PHOTON ? photon_smoothness : 1), most_spots);
    const double energy = et * cosh(eta) / spots;
    for (int i = 0; i < spots; i++)
        add_spot(event, type, eta, phi, energy);
}

static void add_jet(shower_event *event)
{
    enum { PARTICLES = 20 };
    const double radius = 0.12; /* the spread of a jet's particles, in eta and in phi */
    td_random *random = &event->random;
    const double et = event->calorimeter->jet_et * td_random_uniform(random, 0.3, 1.7);
    const double eta = td_random_normal(random, event->max_eta / 4);
    const double phi = td_random_uniform(random, -M_PI, M_PI);
    for (int i = 0; i < PARTICLES; i++) {
        const double share = td_random_exponential(random) / PARTICLES;
        const double deta = td_random_normal(random, radius);
        add_shower(event, share * et, eta + deta, phi + td_random_normal(random, radius));
    }
}

static void add_noise(void *context, int32_t cell, double eta, double phi, float noise)
{
    (void)eta, (void)phi;
    shower_event *event = context;
    event->energy[cell] += (float)td_random_normal(&event->random, noise);
}

void td_simulate_showers(const td_calorimeter *calorimeter, const td_simulation *simulation, int pileup,
                         float *energy)
{
    shower_event event = {calorimeter, td_event_random(simulation), .energy = energy};
    td_random *random = &event.random;
    for (int i = 0; i < calorimeter->layer_count; i++)
        event.max_eta = fmax(event.max_eta, -calorimeter->layers[i].regions[0].min_eta);
    memset(energy, 0, (size_t)calorimeter->cell_count * sizeof *energy);
    for (int left = td_random_poisson(random, calorimeter->jets); left > 0; left--)
        add_jet(&event);
    for (int left = td_random_poisson(random, calorimeter->showers * td_pileup_or_200(pileup)); left > 0;
         left--) {
        const double et = calorimeter->mean_et * td_random_exponential(random);
        const double eta = td_random_uniform(random, -event.max_eta, event.max_eta);
        add_shower(&event, et, eta, td_random_uniform(random, -M_PI, M_PI));
    }
    if (simulation->effects & TD_NOISE)
        td_calorimeter_visit_cells(calorimeter, add_noise, &event);
}
