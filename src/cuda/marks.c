#include "src/cuda/marks.h"

#include "src/cuda/lane.h"

void *td_gpu_mark(td_lane *lane)
{
    td_gpu_lane *self = td_gpu_begin(lane);
    cudaEvent_t event = NULL;
    if (!self || !td_gpu_succeeded(self, cudaEventCreateWithFlags(&event, cudaEventDefault), "make an event"))
        return NULL;
    if (td_gpu_succeeded(self, cudaEventRecord(event, self->stream), "record an event"))
        return event;
    cudaEventDestroy(event);
    return NULL;
}

double td_gpu_ms_between(td_lane *lane, void *start, void *end)
{
    td_gpu_lane *self = (td_gpu_lane *)lane;
    float ms = 0;
    if (start && end && td_gpu_succeeded(self, cudaEventSynchronize(end), "wait for an event"))
        td_gpu_succeeded(self, cudaEventElapsedTime(&ms, start, end), "time an event");
    if (start)
        cudaEventDestroy(start);
    if (end)
        cudaEventDestroy(end);
    return ms;
}
