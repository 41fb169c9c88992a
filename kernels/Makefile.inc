kernel_headers = \
	kernels/bodies.h \
	kernels/constants.h \
	kernels/graph.h \
	kernels/hit_index.h \
	kernels/hit_lookup.h \
	kernels/hit_search.h \
	kernels/hits.h \
	kernels/list.h \
	kernels/maths.h \
	kernels/max_elements.h \
	kernels/passes/args.h \
	kernels/passes/collection.h \
	kernels/passes/leftovers.h \
	kernels/quad.h \
	kernels/ranges.h \
	kernels/sighting.h \
	kernels/sort_args.h \
	kernels/sortable.h \
	kernels/vector.h \
	kernels/vector_cpu.h \
	kernels/vector_cuda.h \
	kernels/z0_votes.h \
	kernels/calo/args.h \
	kernels/calo/grow.h \
	kernels/calo/sums.h \
	kernels/cells/args.h \
	kernels/cells/clusters.h \
	kernels/cells/points.h \
	kernels/clue/args.h \
	kernels/clue/clusters.h \
	kernels/clue/grid.h \
	kernels/clue/search.h \
	kernels/envelope.h \
	kernels/fit/args.h \
	kernels/fit/dead.h \
	kernels/fit/details.h \
	kernels/fit/field.h \
	kernels/fit/field_map.h \
	kernels/fit/fit.h \
	kernels/fit/helix.h \
	kernels/fit/kalman.h \
	kernels/fit/material.h \
	kernels/fit/nodes.h \
	kernels/fit/ordering.h \
	kernels/fit/radiation.h \
	kernels/fit/residuals.h \
	kernels/fit/selection.h \
	kernels/fit/strip_ring.h \
	kernels/fit/strips.h \
	kernels/following/ambiguity.h \
	kernels/following/args.h \
	kernels/following/branches.h \
	kernels/following/filter.h \
	kernels/following/follow.h \
	kernels/following/index.h \
	kernels/following/loops.h \
	kernels/following/road.h \
	kernels/following/rounds.h \
	kernels/following/search.h \
	kernels/graphs/budget.h \
	kernels/graphs/budget_args.h \
	kernels/graphs/components.h \
	kernels/graphs/graph_args.h \
	kernels/graphs/grid.h \
	kernels/graphs/hit_feature_args.h \
	kernels/graphs/hit_features.h \
	kernels/graphs/module_map.h \
	kernels/graphs/module_map_args.h \
	kernels/graphs/module_map_cuts.h \
	kernels/graphs/neighbour_args.h \
	kernels/graphs/neighbours.h \
	kernels/graphs/order.h \
	kernels/network/args.h \
	kernels/network/event_norm.h \
	kernels/network/features.h \
	kernels/network/fixed.h \
	kernels/network/fixed_args.h \
	kernels/network/gate.h \
	kernels/network/gate_args.h \
	kernels/network/hubs.h \
	kernels/network/join.h \
	kernels/network/kinks.h \
	kernels/network/rows.h \
	kernels/network/scores.h \
	kernels/network/stage.h \
	kernels/seeds/args.h \
	kernels/seeds/binning.h \
	kernels/seeds/chains.h \
	kernels/seeds/doublets.h \
	kernels/seeds/edges.h \
	kernels/seeds/pairs.h \
	kernels/seeds/ranges.h \
	kernels/seeds/ranking.h \
	kernels/seeds/bundle.h \
	kernels/seeds/search.h \
	kernels/seeds/selection.h \
	kernels/seeds/sighting.h \
	kernels/seeds/triplets.h \
	kernels/seeds/windows.h \
	kernels/tracks/ambiguity.h \
	kernels/tracks/contest_args.h \
	kernels/tracks/overlaps.h \
	kernels/tracks/paths.h \
	kernels/tracks/vertex_prior.h \
	kernels/tracks/walk.h \
	kernels/tracks/walk_args.h \
	kernels/tuplets/args.h \
	kernels/tuplets/automaton.h \
	kernels/tuplets/broken_line.h \
	kernels/tuplets/doublets.h \
	kernels/tuplets/fishbone.h \
	kernels/tuplets/fit.h \
	kernels/tuplets/selection.h \
	kernels/vertices/args.h \
	kernels/vertices/density.h \
	kernels/vertices/fit.h kernels/vertices/tracks.h

# One source, built for each instruction set.
cpu_kernel_sources = kernels/cpu_kernels.c kernels/cpu_kernels.h \
	kernels/network/lookahead.h kernels/network/stage_cpu.c $(kernel_headers)
KERNEL_CFLAGS = $(AM_CFLAGS) -Wdouble-promotion -Wfloat-conversion
AVX2_FLAGS = -mavx2 -mfma -mbmi -mbmi2 -mpopcnt
AVX512_FLAGS = $(AVX2_FLAGS) -mavx512f -mavx512bw -mavx512dq -mavx512vl

cpu_kernel_libraries = libbaseline.la
libbaseline_la_SOURCES = $(cpu_kernel_sources)
libbaseline_la_CFLAGS = $(KERNEL_CFLAGS) -DTD_ISA=baseline

if X86_64
cpu_kernel_libraries += libavx2.la libavx512.la libavx512bf16.la
libavx2_la_SOURCES = $(cpu_kernel_sources)
libavx2_la_CFLAGS = $(KERNEL_CFLAGS) -DTD_ISA=avx2 $(AVX2_FLAGS)
libavx512_la_SOURCES = $(cpu_kernel_sources)
libavx512_la_CFLAGS = $(KERNEL_CFLAGS) -DTD_ISA=avx512 $(AVX512_FLAGS)
libavx512bf16_la_SOURCES = kernels/network/stage_cpu.c
libavx512bf16_la_CFLAGS = $(KERNEL_CFLAGS) -DTD_ISA=avx512bf16 $(AVX512_FLAGS) -mavx512bf16
endif

noinst_LTLIBRARIES += $(cpu_kernel_libraries)
