/* A stage in plain double precision. It shares no code with the devices. */
#ifndef TD_TESTS_UNIT_STAGE_REFERENCE_H
#define TD_TESTS_UNIT_STAGE_REFERENCE_H

#include "kernels/network/stage.h"

enum { REFERENCE_MAX_WIDTH = 2048 }; /* of any layer's inputs or outputs */

double reference_round(td_precision precision, double value);
/* Everything is in host memory. Of `args->graph`, only `source` and `target` are used. */
void reference_row(const td_stage *stage, const td_stage_args *args, int edge_count, int64_t row,
                   double result[REFERENCE_MAX_WIDTH]);

#endif
