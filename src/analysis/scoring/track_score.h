/* Scores tracks against an event's truth. A track belongs to the particle that made more than half of its
 * hits. docs/reference/trackctl.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_TRACK_SCORE_H
#define TD_SRC_ANALYSIS_SCORING_TRACK_SCORE_H

#include "kernels/fit/args.h"
#include "src/analysis/scoring/score.h"

/* A view of the tracks to be scored. */
typedef struct {
    int64_t count;
    const int32_t *offsets; /* count + 1: track i has rows[offsets[i]] up to rows[offsets[i + 1]] */
    const int32_t *rows;    /* rows of the event; each hit that it lacks has a negative number of its own */
    const float *params;    /* [count][TD_PARAMETERS], or NULL */
    const float *errors;    /* the parameters' standard deviations, in the same shape; or NULL */
    const float *beam[2];   /* x and y of the line that d0 is measured from; NULL for the event's beam */
} td_track_list;

/* What a track turns out to be. One with fewer than three hits is too short to count at all. A particle's
 * first track is genuine, and its later ones are duplicates. */
typedef enum { TD_TRACK_TOO_SHORT, TD_TRACK_FAKE, TD_TRACK_DUPLICATE, TD_TRACK_GENUINE } td_verdict;

/* How well one particle was found. Its best track is the one that has its hits on the most layers, and on at
 * least TD_TARGET_LAYERS. If the event's selection `needs_most_hits`, it is the one with more than half of
 * them. */
typedef struct {
    int layers;    /* the number of layers on which the particle has hits */
    int covered;   /* how many of those its best track covers */
    int32_t track; /* the best track, or -1 */
    int hits;      /* its number of hits */
} td_particle_match;

typedef struct {
    td_score score;
    double completeness;          /* covered over layers, averaged over the targets that were found */
    td_verdict *verdicts;         /* one for each track */
    td_particle_match *particles; /* one for each of the event's particles */
    /* For each hit, the first track that lists it, or -1. If the event's selection `needs_most_hits`, the hit
     * counts for no other. */
    int32_t *first_tracks;
} td_track_match;

/* Matches tracks with the particles of an event that has truth. Call td_track_match_free afterwards, even on
 * failure. */
td_code td_match_tracks(const td_labelled_event *event, const td_track_list *tracks, td_track_match *match,
                        td_error *error);
void td_track_match_free(td_track_match *match);

#endif
