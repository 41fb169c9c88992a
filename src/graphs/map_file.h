/* Reads and writes module maps in the text format of the acorn framework. A module map lists the triplets of
 * modules that particles cross, each with cuts on its three hits. docs/reference/gnn.md has the format. */
#ifndef TD_SRC_GRAPHS_MAP_FILE_H
#define TD_SRC_GRAPHS_MAP_FILE_H

#include <stddef.h>

#include "common/error.h"
#include "kernels/graphs/module_map_args.h"

/* One triplet of modules, which is one line of the file. */
typedef struct {
    uint64_t modules[3]; /* their ids, from the inside out */
    uint64_t occurrence; /* how often it was seen while the map was learnt */
    td_map_range cuts[TD_MAP_TRIPLET_CUTS];
} td_map_row;

typedef struct {
    td_map_row *rows;
    int32_t count;
} td_map_rows;

/* Room for any line that td_map_format writes, and the most rows that a map may have. */
enum { TD_MAP_LINE_BYTES = 512, TD_MAX_MAP_ROWS = 1 << 25 };

/* The smallest range that holds both. */
static inline td_map_range td_map_range_join(td_map_range a, td_map_range b)
{
    return (td_map_range){TD_MAX(a.max, b.max), TD_MIN(a.min, b.min)};
}

/* Parses a map's text, which it overwrites, and which must have a NUL after its `size` bytes. Each bound is
 * moved outwards by `tolerance` times its own size. The caller frees `rows->rows`, even on failure. */
td_code td_map_parse(char *text, size_t size, double tolerance, td_map_rows *rows, td_error *error);

/* Writes a row as a line, with its newline and a NUL. Bounds are rounded outwards, so the hits that set them
 * still pass. */
void td_map_format(const td_map_row *row, char line[TD_MAP_LINE_BYTES]);

/* The id by which a learnt map knows a hit's module. A `module_id` below 10^7 may be unique only within its
 * layer, as TrackML's is, so the volume and layer are put before it in decimal. Module 123 of layer 2 of
 * volume 8 is 8 00002 0000123. A larger id is taken to be unique already. */
static inline uint64_t td_map_module_id(int32_t volume_id, int32_t layer_id, int64_t module_id)
{
    const uint64_t layers = 100000, modules = 10000000;
    if ((uint64_t)module_id >= modules)
        return (uint64_t)module_id;
    return ((uint64_t)volume_id * layers + (uint64_t)layer_id) * modules + (uint64_t)module_id;
}

#endif
