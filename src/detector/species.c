#include "src/detector/species.h"

#include <string.h>

#include "kernels/constants.h"

const char *const td_species_names[TD_SPECIES + 1] = {"pion", "muon", "kaon", "proton", "electron", NULL};
const double td_species_masses[TD_SPECIES] = {TD_PION_MASS, 0.105658, 0.493677, 0.938272, 0.000511};

td_species td_species_named(const char *name)
{
    td_species species = TD_PION;
    while (species < TD_SPECIES && strcmp(name, td_species_names[species]) != 0)
        species++;
    return species;
}

double td_stopping_power(double momentum, double mass)
{
    const double u = fmin(pow(mass / momentum, 2), TD_BETHE_SLOWEST);
    return ((1 + u) * (TD_BETHE_LOG - log((u + TD_BETHE_CUT) * (u + TD_BETHE_DENSITY)) / 2) - 1) /
           TD_BETHE_LEAST;
}
