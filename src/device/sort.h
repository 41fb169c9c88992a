/* Sorts rows by several keys, on any device. */
#ifndef TD_SRC_DEVICE_SORT_H
#define TD_SRC_DEVICE_SORT_H

#include "src/device/device.h"

/* Sorts rows stably by `keys`, of which the last is the most significant. Returns the rows in order, in the
 * lane's scratch. If the last key has a limit, `*offsets` is set to where each of its values starts, and then
 * the end; otherwise to NULL. Keys that fit in 64 bits together take one of the device's sorts. */
int32_t *td_sort_rows(td_lane *lane, const td_sort_key *keys, size_t key_count, int32_t rows,
                      const int32_t **offsets);

#endif
