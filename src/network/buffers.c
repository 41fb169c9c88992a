#include "src/network/network.h"

static bool step_reads(const td_step *step, int value)
{
    bool reads = step->parts[0] == value || step->parts[1] == value;
    for (int i = 0; i < step->stage.term_count; i++)
        reads = reads || step->inputs[i] == value;
    return reads;
}

/* Whether what `buffer` holds just before step `now` is read by step `from` or a later one. */
static bool is_read_from(const td_network *network, int buffer, int now, int from)
{
    int held = td_step_output(now) - 1;
    while (network->values[held].buffer != buffer)
        held--;
    for (int step = from; step < network->step_count; step++)
        if (step_reads(&network->steps[step], held))
            return true;
    return false;
}

void td_network_assign_buffers(td_network *network)
{
    td_value *values = network->values;
    values[TD_NODE_FEATURES_VALUE].buffer = TD_NODE_FEATURES_VALUE;
    values[TD_EDGE_FEATURES_VALUE].buffer = TD_EDGE_FEATURES_VALUE;
    for (int step = 0; step < network->step_count; step++) {
        const int index = td_step_output(step);
        td_value *output = &values[index];
        output->buffer = index;
        for (int buffer = 0; buffer < index; buffer++) {
            const td_value *first = &values[buffer];
            if (first->buffer != buffer || first->domain != output->domain ||
                TD_PADDED(first->width) != TD_PADDED(output->width) ||
                is_read_from(network, buffer, step, step + 1))
                continue;
            /* A step reads only its own row of a value in its own domain, so it may write over that. This is
             * best, as the row is then in the cache. */
            if (output->buffer == index || is_read_from(network, buffer, step, step))
                output->buffer = buffer;
        }
    }
}
