#include "client/trackctl/simulation/simulated_detector.h"

td_code load_simulated_detector(const char *name, td_module_choice choice, td_detector **detector,
                                td_module_table **modules, td_error *error)
{
    const td_code code = td_load_simulated_detector(name, choice, detector, modules, error);
    if (code == TD_NOT_FOUND && !*detector)
        td_error_context(error, "--detector needs a detector file, or the name of an installed one");
    return code;
}
