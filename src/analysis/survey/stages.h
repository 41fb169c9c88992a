/* The stages of a survey, in the order in which they first run. Each adds to the detector that the first one
 * makes. */
#ifndef TD_SRC_ANALYSIS_SURVEY_STAGES_H
#define TD_SRC_ANALYSIS_SURVEY_STAGES_H

#include "src/analysis/finder.h"
#include "src/analysis/survey/tracks.h"

/* Makes `survey->detector`, with a layer for each pair of ids that has a hit. It finds their shapes and
 * extents, and sets the input's field. */
td_code td_survey_layers(const td_survey_input *input, td_survey *survey, td_error *error);

/* Decides whether each volume has pixels or strips, and sets its resolution to what true positions or given
 * variances show, or else to a usual one. */
td_code td_survey_sensors(const td_survey_input *input, td_detector *detector, td_error *error);

/* Takes for strips the volumes whose measured errors show them to be, unless the user has said which are. */
void td_survey_strips(const td_survey_input *input, td_detector *detector);

/* Sets the detector's "layer_pairs" and "middle_layers", from which layers follow which along straight lines
 * from the beam. */
td_code td_survey_paths(td_detector *detector, td_error *error);

/* Adds thin supports to the gaps between volumes, so that their material can be measured. */
void td_survey_add_supports(td_detector *detector);

/* Removes the supports that turn out to have next to no material. */
void td_survey_drop_supports(td_detector *detector);

/* Lists the true tracks, if there are any. It measures x and y of the beam from the
 * truth, and makes a first guess at the field. */
td_code td_survey_true_tracks(td_surveyor *surveyor, td_error *error);

/* How hard a search for tracks tries. */
typedef enum {
    TD_FIRST_SEARCH, /* for the beam too, with errors far above any usual ones */
    TD_LATER_SEARCH, /* with errors somewhat above those measured so far */
    TD_LAST_SEARCH,  /* likewise, in more events, which it labels with their tracks */
} td_search_round;

/* Replaces the list of tracks by those that a loose search finds. */
td_code td_survey_found_tracks(td_surveyor *surveyor, const td_workbench *bench, td_search_round round,
                               td_error *error);

/* Fits the tracks `passes` times. Each pass improves the errors, material, field and beam, and counts the
 * pulls. `usual` has the detector's layers as they were before any pass, to fall back on where tracks are
 * few. */
td_code td_survey_refine(td_surveyor *surveyor, const td_detector_layer *usual, int passes, td_error *error);

/* Gives strip rings to the discs whose tracks fit better with them. */
td_code td_survey_strip_rings(td_surveyor *surveyor, td_error *error);

/* Measures where along z the collisions are. */
td_code td_survey_beam_length(td_surveyor *surveyor, td_error *error);

/* Sets the detector's collisions and noise, so that simulated events are like the given ones. */
td_code td_survey_crowding(const td_survey_input *input, td_detector *detector, td_error *error);

/* Finds the dead regions, and measures each layer's efficiency and overlap. */
td_code td_survey_coverage(td_surveyor *surveyor, td_error *error);

#endif
