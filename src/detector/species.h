/* The sorts of charged particle that can be simulated and fitted, and how fast they lose energy. */
#ifndef TD_SRC_DETECTOR_SPECIES_H
#define TD_SRC_DETECTOR_SPECIES_H

typedef enum { TD_PION, TD_MUON, TD_KAON, TD_PROTON, TD_ELECTRON, TD_SPECIES } td_species;

/* By species, and then NULL. */
extern const char *const td_species_names[TD_SPECIES + 1];
/* By species, in GeV. */
extern const double td_species_masses[TD_SPECIES];

/* Returns TD_SPECIES if none has this name. */
td_species td_species_named(const char *name);

/* A particle's mean loss by ionisation, over its least: see TD_BETHE_LOG. Times a detector's `ionisation`, it
 * is the GeV lost in a radiation length. */
double td_stopping_power(double momentum, double mass);

#endif
