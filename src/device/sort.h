/* Sorts rows by several keys, on any device. */
#ifndef TD_SRC_DEVICE_SORT_H
#define TD_SRC_DEVICE_SORT_H

#include "src/device/device.h"

/* A stable sort, by the last key first. Returns the rows in order, in the lane's scratch. If the last key has
 * a limit, `*offsets` is where each of its values starts, and one more. It takes one of the device's sorts
 * for each run of keys that fits in 64 bits. */
int32_t *td_sort_rows(td_lane *lane, const td_sort_key *keys, size_t key_count, int32_t rows,
                      const int32_t **offsets);

#endif
