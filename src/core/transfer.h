/* Moves the tensors of a batch to and from a device. */
#ifndef TD_SRC_CORE_TRANSFER_H
#define TD_SRC_CORE_TRANSFER_H

#include "src/core/event.h"
#include "src/device/device.h"

/* Input `slot` of each event that has it, end to end in device scratch. NULL if none has it. */
void *td_send_column(td_lane *lane, td_event *const *events, size_t count, size_t slot);

/* Appends an output whose varying size is `size`. If the event wants it, it is filled from device memory by
 * the lane's next `wait`. */
void td_fetch_output(td_lane *lane, td_event *event, const td_tensor_spec *spec, const void *device,
                     int64_t size);
/* After that, for an output that the host itself reads: has it filled even if it is not wanted. */
void td_insist_on_output(td_lane *lane, td_event *event, size_t index, const void *device);

/* A copy of device memory in host scratch, which the lane's next `wait` fills. */
void *td_receive(td_lane *lane, const void *device, size_t bytes);

#define TD_RECEIVE(lane, device, count) td_receive(lane, device, (size_t)(count) * sizeof *(device))

#endif
