/* An event's particles file, and whether it fits the hits that name them. */
#ifndef TD_SRC_DATASETS_PARTICLES_H
#define TD_SRC_DATASETS_PARTICLES_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* A table starts with these, to name a particle as TrackML does or as ACTS has since version 44. */
enum { TD_PARTICLE_ID_COLUMNS = 6 };
/* Fills in those columns, and reads the event in hand. The ids are then in the first. */
td_code td_read_particle_table(td_event_file *file, const char *path, td_table *table, td_error *error);

/* Which of the particles that have hits a file may leave out. */
typedef enum {
    TD_LISTS_ALL,
    TD_LISTS_ACTS_PRIMARIES,
    TD_LISTS_ACTS_SELECTION, /* any; but its ids rise, so it shows if only the last are missing */
} td_particle_list;

/* The event's hits must have their particle ids. `*listed_hits` is the sum of any column nhits, or -1. */
td_code td_read_particles(td_event_file *file, const char *path, td_particle_list list,
                          td_labelled_event *event, int64_t *listed_hits, td_error *error);

#endif
