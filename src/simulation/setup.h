/* Turns the names that a user gives into what a simulation needs. */
#ifndef TD_SRC_SIMULATION_SETUP_H
#define TD_SRC_SIMULATION_SETUP_H

#include "src/simulation/settings.h"

/* The td_effect flag with a name such as "noise", or 0 if none has it. */
unsigned td_effect_named(const char *name);

typedef struct {
    const char *table; /* the path of a module table, or NULL for the detector's own */
    bool are_needed;   /* lay out modules even for a detector whose file describes none */
    bool stereo;       /* as td_module_table_make takes it */
} td_module_choice;

/* Loads a detector file or an installed detector, and its modules if it has any. The caller frees both, even
 * on failure. */
td_code td_load_simulated_detector(const char *name, td_module_choice choice, td_detector **detector,
                                   td_module_table **modules, td_error *error);

#endif
