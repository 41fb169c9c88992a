#include "src/network/buffers.h"

static bool step_reads(const td_step *step, int value)
{
    bool reads = step->parts[0] == value || step->parts[1] == value || step->residual == value;
    for (int i = 0; i < step->stage.term_count; i++)
        reads = reads || step->inputs[i] == value || step->edge_weights[i] == value;
    return reads;
}

/* The value that `buffer` holds just before step `now`. */
static int value_in(const td_network *network, int buffer, int now)
{
    int held = td_step_output(now) - 1;
    while (network->values[held].buffer != buffer)
        held--;
    return held;
}

/* Whether the step may read a row of `value` after it has written its own row of that number. The two cannot
 * then share memory. */
static bool reads_late(const td_step *step, int value)
{
    bool reads = step->residual == value;
    for (int i = 0; i < step->stage.term_count; i++)
        reads = reads || (step->inputs[i] == value && step->stage.terms[i].op == TD_TERM_WEIGHTED);
    return reads;
}

static bool is_read_after(const td_network *network, int value, int now)
{
    for (int step = now + 1; step < network->step_count; step++)
        if (step_reads(&network->steps[step], value))
            return true;
    return false;
}

bool td_buffer_is_needed_after(const td_network *network, int buffer, int step)
{
    return is_read_after(network, value_in(network, buffer, step + 1), step);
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
                TD_PADDED(first->width) != TD_PADDED(output->width))
                continue;
            const int held = value_in(network, buffer, step);
            if (is_read_after(network, held, step) || reads_late(&network->steps[step], held))
                continue;
            /* Writing over a row that the step has just read is best, as it is then in the cache. */
            if (output->buffer == index || step_reads(&network->steps[step], held))
                output->buffer = buffer;
        }
    }
}
