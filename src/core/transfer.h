/* Moves the tensors of a batch to and from a device. */
#ifndef TD_SRC_CORE_TRANSFER_H
#define TD_SRC_CORE_TRANSFER_H

#include "src/core/event.h"
#include "src/device/device.h"

/* Copies the model's input number `slot`, of each event that has it, end to end into the lane's scratch
 * memory on the device. Returns NULL if no event has it. */
void *td_send_column(td_lane *lane, td_event *const *events, size_t count, size_t slot);

/* Appends an output, with `size` for the size that varies by event. If the event wants it, it is filled from
 * device memory by the lane's next `wait`. */
void td_fetch_output(td_lane *lane, td_event *event, const td_tensor_spec *spec, const void *device,
                     int64_t size);
/* After td_fetch_output: fills that output even if the event does not want it, since the host code reads it.
 */
void td_insist_on_output(td_lane *lane, td_event *event, size_t index, const void *device);

/* Returns scratch memory on the host, which the lane's next `wait` fills with a copy of `device`. */
void *td_receive(td_lane *lane, const void *device, size_t bytes);

/* As td_receive, for `count` elements of the type that `device` points to. */
#define TD_RECEIVE(lane, device, count) td_receive(lane, device, (size_t)(count) * sizeof *(device))

#endif
