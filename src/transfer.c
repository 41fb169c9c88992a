#include "src/transfer.h"

void *td_send_column(td_lane *lane, td_event *const *events, size_t count, size_t slot)
{
    size_t total = 0;
    bool given = false;
    for (size_t i = 0; i < count; i++) {
        given = given || events[i]->bound[slot];
        total += events[i]->bound[slot] ? td_tensor_bytes(events[i]->bound[slot]) : 0;
    }
    char *column = given ? lane->device->ops->scratch(lane, total) : NULL;
    for (size_t i = 0, at = 0; column && i < count; i++) {
        const td_tensor *input = events[i]->bound[slot];
        if (input) {
            lane->device->ops->upload(lane, column + at, input->data, td_tensor_bytes(input));
            at += td_tensor_bytes(input);
        }
    }
    return column;
}

void td_fetch_output(td_lane *lane, td_event *event, const td_tensor_spec *spec, const void *device,
                     int64_t size)
{
    void *host = td_event_add_output(event, spec, size);
    if (host)
        lane->device->ops->download(lane, host, device,
                                    td_tensor_bytes(&event->outputs[event->output_count - 1]));
}

void *td_receive(td_lane *lane, const void *device, size_t bytes)
{
    void *host = lane->device->ops->host_scratch(lane, bytes);
    lane->device->ops->download(lane, host, device, bytes);
    return host;
}
