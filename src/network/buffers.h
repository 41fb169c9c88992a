/* Shares out memory among a network's values. */
#ifndef TD_SRC_NETWORK_BUFFERS_H
#define TD_SRC_NETWORK_BUFFERS_H

#include "src/network/network.h"

/* Sets each value's `buffer`. A value takes over the memory of an earlier one of its shape that will not be
 * read again. */
void td_network_assign_buffers(td_network *network);

/* Whether a later step reads what a buffer holds once `step` is done. It must hold something by then. */
bool td_buffer_is_needed_after(const td_network *network, int buffer, int step);

#endif
