#include "src/core/transfer.h"

#include <string.h>

enum { SMALL_COPY = 32 << 10 }; /* bytes: fewer are quicker to copy twice than to queue for a GPU */

void *td_send_column(td_lane *lane, td_event *const *events, size_t count, size_t slot)
{
    size_t total = 0;
    bool given = false;
    for (size_t i = 0; i < count; i++) {
        given = given || events[i]->bound[slot];
        total += events[i]->bound[slot] ? td_tensor_bytes(events[i]->bound[slot]) : 0;
    }
    char *column = given ? lane->device->ops->scratch(lane, total) : NULL;
    const bool joins = column && !lane->device->is_cpu && count > 1 && total < count * SMALL_COPY;
    char *joined = joins ? lane->device->ops->host_scratch(lane, total) : NULL;
    for (size_t i = 0, at = 0; column && i < count; i++) {
        const td_tensor *input = events[i]->bound[slot];
        const size_t bytes = input ? td_tensor_bytes(input) : 0;
        if (bytes > 0 && joined)
            memcpy(joined + at, input->data, bytes);
        else if (bytes > 0)
            lane->device->ops->upload(lane, column + at, input->data, bytes);
        at += bytes;
    }
    if (joined)
        lane->device->ops->upload(lane, column, joined, total);
    return column;
}

void td_insist_on_output(td_lane *lane, td_event *event, size_t index, const void *device)
{
    void *host = event->outputs[index].data ? NULL : td_event_allocate_output(event, index);
    if (host)
        lane->device->ops->download(lane, host, device, td_tensor_bytes(&event->outputs[index]));
}

void td_fetch_output(td_lane *lane, td_event *event, const td_tensor_spec *spec, const void *device,
                     int64_t size)
{
    td_event_skip_output(event, spec, size);
    if (td_event_wants(event, spec))
        td_insist_on_output(lane, event, event->output_count - 1, device);
}

void *td_receive(td_lane *lane, const void *device, size_t bytes)
{
    void *host = lane->device->ops->host_scratch(lane, bytes);
    lane->device->ops->download(lane, host, device, bytes);
    return host;
}
