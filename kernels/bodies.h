/* The bodies of the kernels in kernels/list.h, for the one file of each device that instantiates them. */
#ifndef TD_KERNELS_BODIES_H
#define TD_KERNELS_BODIES_H

#include "kernels/calo/sums.h"
#include "kernels/cells/clusters.h"
#include "kernels/cells/points.h"
#include "kernels/fit/dead.h"
#include "kernels/fit/fit.h"
#include "kernels/fit/selection.h"
#include "kernels/following/ambiguity.h"
#include "kernels/following/branches.h"
#include "kernels/following/rounds.h"
#include "kernels/graphs/components.h"
#include "kernels/graphs/hit_features.h"
#include "kernels/graphs/module_map.h"
#include "kernels/graphs/neighbours.h"
#include "kernels/graphs/order.h"
#include "kernels/list.h"
#include "kernels/network/event_norm.h"
#include "kernels/network/features.h"
#include "kernels/network/fixed.h"
#include "kernels/network/scores.h"
#include "kernels/seeds/chains.h"
#include "kernels/seeds/selection.h"
#include "kernels/tracks/ambiguity.h"
#include "kernels/tracks/vertex_prior.h"
#include "kernels/tracks/walk.h"
#include "kernels/tuplets/automaton.h"
#include "kernels/tuplets/fit.h"
#include "kernels/tuplets/selection.h"
#include "kernels/vertices/fit.h"

#endif
