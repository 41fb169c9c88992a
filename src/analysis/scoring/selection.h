/* Chooses the "targets" of a score: the true particles that ought to be found. docs/reference/trackctl.md
 * lists the options. */
#ifndef TD_SRC_ANALYSIS_SCORING_SELECTION_H
#define TD_SRC_ANALYSIS_SCORING_SELECTION_H

#include "src/datasets/labelled.h"

enum { TD_MAX_SELECTED_TYPES = 32 };

/* A range of pT excludes its low end, and the others exclude their high end. */
typedef struct td_selection {
    double pt[2];         /* GeV */
    double eta[2], d0[2]; /* without their signs; d0 is in mm */
    double radius[2];     /* mm from the beam line to where the particle was made */
    int min_layers;       /* on which it has hits */
    bool only_primaries;  /* leaves out what was made in the material */
    bool needs_most_hits; /* a particle is found only by a track that has more than half of its hits */
    int type_count;       /* 0 for any type */
    int32_t types[TD_MAX_SELECTED_TYPES]; /* PDG's numbers */
} td_selection;

/* A selection that asks for nothing. Set what is wanted, and then call td_selection_complete. */
td_selection td_selection_blank(void);

/* Adds the types in a list with commas between. Each is a PDG number, or a name such as "muon", which stands
 * for both charges. */
td_code td_selection_add_types(td_selection *selection, const char *list, td_error *error);

/* Gives the usual limits to what is still blank, and checks the ranges. A selection by d0 has no usual limit
 * on the radius. */
td_code td_selection_complete(td_selection *selection, td_error *error);

/* Makes an event's scores use a selection, which must outlast them. Fails if the event's truth lacks what the
 * selection asks about. */
td_code td_select_targets(const td_selection *selection, td_labelled_event *event, td_error *error);

/* The event's selection. Unless td_select_targets gave one, it is the usual one: see td_is_hard_primary. */
const td_selection *td_selection_of(const td_labelled_event *event);

/* Whether a selection takes a particle that has hits on so many layers. */
bool td_is_selected(const td_selection *selection, const td_labelled_event *event,
                    const td_particle *particle, int layers);

/* The same, by the event's own selection. */
static inline bool td_is_target(const td_labelled_event *event, const td_particle *particle, int layers)
{
    return td_is_selected(td_selection_of(event), event, particle, layers);
}

/* Words for a heading, such as "above 1 GeV, with |d0| of 1 to 10 mm". Besides pT, they give only the limits
 * that are not the usual ones. */
typedef struct {
    char text[512];
} td_selection_words;

td_selection_words td_describe_selection(const td_selection *selection);

#endif
