/* Simulates events and writes them to a folder, for `trackctl simulate`. */
#ifndef TD_CLIENT_TRACKCTL_SIMULATION_SIMULATED_FILES_H
#define TD_CLIENT_TRACKCTL_SIMULATION_SIMULATED_FILES_H

#include "src/simulation/simulate.h"

/* The detector that is simulated unless another is named. */
#define DEFAULT_DETECTOR "trackml"

/* The command's options, by their names. A string is NULL unless it was given, except for `folder`. */
typedef struct {
    const char *detector, *modules, *folder, *calorimeter;
    int pileup, jobs;
    int64_t events, first;    /* how many events, and the number of the first */
    td_simulation simulation; /* the seed, effects, beam spot and modules; its event number is not used */
    float beam_spot[3];       /* in mm; `simulation` points here if --beam-spot was given */
    bool cells, stereo, gzip, force, geometry, points, has_first;
    bool describes_events; /* an option was given that --geometry has no use for */
} simulate_options;

/* Writes each event's hits, truth, particles and perhaps cells, and prints a summary. */
td_code simulate_events(const simulate_options *options, const td_detector *detector, td_error *error);
/* Writes each event's cell energies and prints a summary; or with `geometry`, writes only the model
 * folder. */
td_code simulate_calorimeter(const simulate_options *options, td_error *error);
/* Writes each event's points, and prints a summary. */
td_code simulate_points(const simulate_options *options, td_error *error);

#endif
