/* Reads an event's particles, and checks that they fit the hits that name them. */
#ifndef TD_SRC_DATASETS_PARTICLES_H
#define TD_SRC_DATASETS_PARTICLES_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* The columns that may identify a particle: TrackML's particle_id, and the five parts that ACTS has written
 * since version 44. */
enum { TD_PARTICLE_ID_COLUMNS = 6 };

/* Reads the current event from a file whose rows name particles. The caller leaves the table's first
 * TD_PARTICLE_ID_COLUMNS columns empty, and names its own after them. Column 0 then has the ids as UINT64,
 * whichever form the file has. Call td_table_release afterwards, even on failure. */
td_code td_read_particle_table(td_event_file *file, const char *path, td_table *table, td_error *error);

/* Which particles a file must list, of those that have hits. A missing one shows that it is cut short, or of
 * another event. */
typedef enum {
    TD_LISTS_ALL,
    TD_LISTS_ACTS_PRIMARIES, /* secondaries may be left out */
    TD_LISTS_ACTS_SELECTION, /* any may be left out; but ids rise, so it fails if only the last are */
    TD_LISTS_ANY,            /* any, so none can be missed */
} td_particle_list;

/* Reads the particles at `path` into an event whose hits already have their particle ids. Fails if some are
 * missing that `list` requires, or if they point away from their hits. `*listed_hits` is set to the sum of
 * the column nhits, or to -1 if there is none. */
td_code td_read_particles(td_event_file *file, const char *path, td_particle_list list,
                          td_labelled_event *event, int64_t *listed_hits, td_error *error);

/* The columns vx, vy, vz, px, py and pz, which are needed; then q, nhits, particle_type and primary. */
enum { TD_NEEDED_PARTICLE_NUMBERS = 6, TD_PARTICLE_NUMBERS = 10 };

/* The same, for columns that are in memory, which may list any of the particles. One that is not given is
 * NULL. `name` is for messages. The caller frees the event's particles, even on failure. */
td_code td_set_particles(const char *name, const uint64_t *ids,
                         const double *const numbers[TD_PARTICLE_NUMBERS], int64_t count,
                         td_labelled_event *event, td_error *error);

#endif
