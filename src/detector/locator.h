/* Finds the layer that a hit is in from its position alone, for clients that do not know their hits' layers.
 */
#ifndef TD_SRC_DETECTOR_LOCATOR_H
#define TD_SRC_DETECTOR_LOCATOR_H

#include "src/detector/detector.h"

/* It never changes, so any thread may use it. */
typedef struct td_locator td_locator;

/* The detector must outlive the locator. Returns NULL if memory runs out. The caller frees it with `free`. */
td_locator *td_locator_new(const td_detector *detector);

/* The index of the layer whose extents are nearest to a point, among those whose envelopes hold it; or -1 if
 * none does. Where extents overlap, the nearer middle surface decides. */
int td_locator_find(const td_locator *locator, float x, float y, float z);

#endif
