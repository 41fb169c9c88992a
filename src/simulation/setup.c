#include "src/simulation/setup.h"

#include <string.h>

#include "src/detector/file.h"

unsigned td_effect_named(const char *name)
{
    static const struct {
        const char *name;
        td_effect flag;
    } effects[] = {
        {"smearing", TD_SMEARING},      {"scattering", TD_SCATTERING}, {"holes", TD_HOLES},
        {"overlaps", TD_OVERLAPS},      {"noise", TD_NOISE},           {"secondaries", TD_SECONDARIES},
        {"energy_loss", TD_ENERGY_LOSS}};
    for (size_t i = 0; i < TD_COUNT(effects); i++)
        if (strcmp(name, effects[i].name) == 0)
            return effects[i].flag;
    return 0;
}

td_code td_load_simulated_detector(const char *name, td_module_choice choice, td_detector **detector,
                                   td_module_table **modules, td_error *error)
{
    TD_TRY(td_detector_load(name, detector, error));
    if (choice.table)
        return td_module_table_load(choice.table, *detector, modules, error);
    return choice.are_needed || td_detector_has_modules(*detector)
               ? td_module_table_make(*detector, choice.stereo, modules, error)
               : TD_OK;
}
