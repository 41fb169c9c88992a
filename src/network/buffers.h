/* Shares out memory among a network's values. */
#ifndef TD_SRC_NETWORK_BUFFERS_H
#define TD_SRC_NETWORK_BUFFERS_H

#include "src/network/network.h"

/* Gives each value a buffer, reusing those whose values will not be read again. */
void td_network_assign_buffers(td_network *network);

#endif
