/* Makes the points of a toy calorimeter of many thin layers, to test and time CLUE. */
#ifndef TD_SRC_SIMULATION_POINTS_H
#define TD_SRC_SIMULATION_POINTS_H

#include "common/tensor.h"
#include "src/simulation/settings.h"

enum { TD_POINT_X, TD_POINT_Y, TD_POINT_WEIGHT, TD_POINT_LAYER, TD_POINT_TENSORS };

/* Simulates one event, and sets its columns. They lie in one block, which it returns for the caller to free;
 * or NULL if memory runs out. `pileup` may be TD_USUAL_PILEUP. Of the effects, only TD_NOISE matters here. */
void *td_simulate_points(const td_simulation *simulation, int pileup, td_tensor columns[TD_POINT_TENSORS]);

#endif
