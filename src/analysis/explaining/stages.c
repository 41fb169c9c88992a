#include "src/analysis/explaining/stages.h"

#include <string.h>

#include "kernels/following/args.h"
#include "src/core/settings.h"

#define LEAST .is_least = true
#define WHOLE .is_whole = true
#define OF_DOUBLETS .stage = "doublets"
#define SPECIES                                                                                              \
    {                                                                                                        \
        "fit.particle", "it is an electron, which radiates, but is taken for another particle",              \
            .quantity = TD_OF_SPECIES                                                                        \
    }

static const char too_soft[] = "it bends too much", too_far_across[] = "it passes too far from the beam line",
                  too_far_along[] = "it starts too far along the beam",
                  too_forward[] = "it is too near the beam's direction",
                  too_long[] = "two of its hits are too far apart",
                  bends_or_misses[] = "two of its hits bend too much for a track from the beam line",
                  wrong_cluster[] = "a cluster's length does not suit its slope",
                  poor_fit[] = "its fit has too large a chi2", too_few_hits[] = "its track has too few hits",
                  too_few_layers[] = "its track has too few layers",
                  too_many_holes[] = "its track crosses too many layers without a hit",
                  too_light[] = "its track is too likely to be chance",
                  too_shared[] = "its track shares too many hits with likelier ones",
                  far_from_vertices[] = "it starts far from the other tracks",
                  outside_window[] = "a hit is outside its pair of layers' window";

/* A doublet's partner is the inner hit for the first number of a setting, and the outer for the second. */
static const td_cut triplet_cuts[] = {
    {"max_z0", too_far_along, 1e4, .quantity = TD_OF_Z0, OF_DOUBLETS},
    {"max_eta", too_forward, 8, .quantity = TD_OF_ETA, OF_DOUBLETS},
    {"doublets.min_pt", too_soft, 0.03, LEAST, TD_OF_PT, 1, OF_DOUBLETS},
    {"doublets.min_pt", too_soft, 0.03, LEAST, TD_OF_PT, 2, OF_DOUBLETS},
    {"doublets.d0_allowance", bends_or_misses, 300, .quantity = TD_OF_D0, OF_DOUBLETS},
    {"doublets.long_d0_allowance", bends_or_misses, 300, .quantity = TD_OF_D0, .is_capped = true,
     OF_DOUBLETS},
    {"doublets.min_length", "two of its hits are too close together", 0, LEAST, OF_DOUBLETS},
    {"doublets.max_length", too_long, 1e4, OF_DOUBLETS},
    {"doublets.max_length_by_eta", too_long, 1e4, .element = 1, OF_DOUBLETS},
    {"doublets.max_barrel_dr", too_long, 1e4, .element = 1, OF_DOUBLETS},
    {"doublets.max_barrel_dr", too_long, 1e4, .element = 2, OF_DOUBLETS},
    {"doublets.max_disc_dz", too_long, 1e4, .element = 1, OF_DOUBLETS},
    {"doublets.max_disc_dz", too_long, 1e4, .element = 2, OF_DOUBLETS},
    {"doublets.max_disc_cluster_width", "a cluster on a disc is too long", 1e3, OF_DOUBLETS},
    {"doublets.cluster_min_tau", wrong_cluster, 0, LEAST, OF_DOUBLETS},
    {"doublets.cluster_max_tau", wrong_cluster, 1e3, .element = 1, OF_DOUBLETS},
    {"triplets.breaking_sigmas", "it kinks in s-z by more than errors and scattering explain", 1e3},
    {"triplets.max_dtau", "it kinks too much in s-z", 1e3},
    {"triplets.min_pt", too_soft, 0.03, LEAST, TD_OF_PT},
    {"triplets.max_d0", too_far_across, 1e3, .quantity = TD_OF_D0},
    {NULL}};

static const td_cut seed_cuts[] = {
    {"chaining.max_triplet_quality", "its triplet's quality is too poor for it to be chained", 1e5},
    {"quality.max_confirmed", "its seed's quality is too poor", 1e5},
    {"quality.max_unconfirmed", "no fourth hit confirms its seed, whose quality is too poor without one",
     1e5},
    {"quality.max_confirmed_excess", "a much better seed has one of its hits", 1e5},
    {"quality.max_unconfirmed_excess", "a much better seed has one of its hits", 1e5},
    {"seeds_per_middle", "its middle hit has too many better seeds", TD_MAX_SEEDS_PER_MIDDLE, WHOLE},
    {"chaining.candidates", "its middle hit has too many better triplets", TD_MAX_SEEDS_PER_MIDDLE, WHOLE},
    {"quality.trusted", "two of its hits are in better seeds", -1e3, LEAST},
    {"quality.soft_pt", "it is soft, and two of its hits are in better seeds", 0, LEAST},
    {"confirmation.votes", "too few other seeds agree with its own", 0, LEAST, WHOLE},
    {"quality.vertex_weights", far_from_vertices, 0, LEAST, .element = 1},
    {"quality.vertex_weights", far_from_vertices, 0, LEAST, .element = 2},
    {NULL}};

static const td_cut following_cuts[] = {
    SPECIES,
    {"following.max_holes", too_many_holes, 16, WHOLE},
    {"following.max_holes_in_a_row", too_many_holes, 16, WHOLE},
    {"following.hopeless_weight", "its track is given up as too likely to be chance", -1e3, LEAST},
    {"following.max_chi2", "a hit is too far from where its track was predicted", 200},
    {"following.trusted_weight", "its seed is skipped, since a trusted track has two of its hits", 1e3},
    {"following.max_branches", "its track takes a wrong hit, and too few others are tried", TD_MAX_BRANCHES,
     WHOLE},
    {"following.road_width", "its seed's helix misses a layer that it crosses", 300},
    {"following.doubtful_weight", "its track takes a wrong hit, and is not tried without it", 30},
    {NULL}};

#define CONTEST_CUTS(section)                                                                                \
    {section ".min_weight", too_light, -1e3, LEAST},                                                         \
    {                                                                                                        \
        section ".max_shared", too_shared, 1                                                                 \
    }

static const td_cut followed_contest_cuts[] = {SPECIES, CONTEST_CUTS("following"), {NULL}};
static const td_cut tuplet_contest_cuts[] = {CONTEST_CUTS("ambiguity"), {NULL}};

static const td_cut fit_cuts[] = {
    SPECIES,
    {"fit.min_pt", too_soft, 0, LEAST, TD_OF_PT},
    {"fit.max_d0", too_far_across, 1e4, .quantity = TD_OF_D0},
    {"fit.max_z0", too_far_along, 1e4, .quantity = TD_OF_Z0},
    {"fit.max_eta", too_forward, 8, .quantity = TD_OF_ETA},
    {"fit.max_chi2_per_dof", poor_fit, 1e6},
    {"fit.min_hits", too_few_hits, 3, LEAST, WHOLE},
    {"fit.min_layers", too_few_layers, 3, LEAST, WHOLE},
    {"fit.max_hits", "its track has too many hits", 128, WHOLE},
    {"fit.max_hit_chi2", "its own hits are dropped for their chi2", 1e6},
    {"fit.by_eta", too_soft, 0, LEAST, TD_OF_PT, .entry_key = "min_pt"},
    {"fit.by_eta", too_far_across, 1e4, .quantity = TD_OF_D0, .entry_key = "max_d0"},
    {"fit.by_eta", too_far_along, 1e4, .quantity = TD_OF_Z0, .entry_key = "max_z0"},
    {"fit.by_eta", too_forward, 8, .quantity = TD_OF_ETA, .entry_key = "max_eta", .is_only_in_last = true},
    {"fit.by_eta", too_few_hits, 0, LEAST, .entry_key = "min_hits", WHOLE},
    {"fit.by_eta", too_few_hits, 0, LEAST, .entry_key = "min_pixel_hits", WHOLE},
    {"fit.by_eta", too_many_holes, 128, .entry_key = "max_holes", WHOLE},
    {NULL}};

static const td_cut tuplet_cuts[] = {
    {"doublets.max_z0", too_far_along, 1e3, .quantity = TD_OF_Z0, OF_DOUBLETS},
    {"doublets.max_eta", too_forward, 6, .quantity = TD_OF_ETA, OF_DOUBLETS},
    {"doublets.min_pt", too_soft, 0.03, LEAST, TD_OF_PT, OF_DOUBLETS},
    {"doublets.d0_allowance", bends_or_misses, 300, .quantity = TD_OF_D0, 1, OF_DOUBLETS},
    {"doublets.d0_allowance", bends_or_misses, 300, .quantity = TD_OF_D0, 2, .is_capped = true, OF_DOUBLETS},
    {"doublets.cluster_tolerance", wrong_cluster, 1e3, .element = 1, OF_DOUBLETS},
    {"doublets.cluster_tolerance", wrong_cluster, 1e3, .element = 2, OF_DOUBLETS},
    {"layer_pairs", "two of its hits are too far apart in phi", 1.5, .entry_key = "max_dphi", OF_DOUBLETS},
    {"layer_pairs", outside_window, -1e4, LEAST, .element = 1, "inner_z", OF_DOUBLETS},
    {"layer_pairs", outside_window, 1e4, .element = 2, "inner_z", OF_DOUBLETS},
    {"layer_pairs", outside_window, -1e4, LEAST, .element = 1, "outer_z", OF_DOUBLETS},
    {"layer_pairs", outside_window, 1e4, .element = 2, "outer_z", OF_DOUBLETS},
    {"layer_pairs", outside_window, 0, LEAST, .element = 1, "outer_r", OF_DOUBLETS},
    {"layer_pairs", outside_window, 1e4, .element = 2, "outer_r", OF_DOUBLETS},
    {"min_layers", too_few_layers, 3, LEAST, WHOLE},
    {"connections.sigmas", "it kinks by more than errors and scattering explain", 1e3},
    {"connections.max_d0", too_far_across, 1e3, .quantity = TD_OF_D0},
    {"connections.curvature_sigmas", "its bend changes too much along it", 1e3},
    {NULL}};

static const td_cut fishbone_cuts[] = {
    {"doublets.fishbone_distance", "a doublet gives way to a shorter one that is in line with it", 0, LEAST},
    {NULL}};

static const td_cut tuplet_fit_cuts[] = {{"fit.min_pt", too_soft, 0, LEAST, TD_OF_PT},
                                         {"fit.max_d0", too_far_across, 1e4, .quantity = TD_OF_D0},
                                         {"fit.max_chi2_per_dof", poor_fit, 1e6},
                                         {NULL}};

static const td_cut module_map_cuts[] = {{"tolerance", "its hits fail the cuts of their modules", 10},
                                         {NULL}};
static const td_cut neighbour_cuts[] = {{"radius", "its hits' points are too far apart", 0.5},
                                        {"neighbours", "too many other points are nearer", 200, WHOLE},
                                        {NULL}};

static const td_cut walk_cuts[] = {
    {"component_cut", "the network gives its edges too low a score", 1e-6, LEAST, .stage = "network"},
    {"min_score", "the network gives its edges too low a score", 1e-6, LEAST, .stage = "network"},
    {"min_weight", "the scores along its path add up to too little", 0, LEAST},
    {"min_hits", too_few_hits, 3, LEAST, WHOLE},
    {"branch_score", "the walk takes another edge, and does not branch", 0, LEAST},
    {NULL}};

static const td_cut no_cuts[] = {{NULL}};

static const td_finder_stage
    triplets = {"triplets",     "no three of its hits make a triplet", TD_AT_SEEDS, triplet_cuts, true,
                TD_SEEDER_LISTS},
    seed_selection = {"seed selection", "its triplets lose to other seeds", TD_AT_SEEDS, seed_cuts},
    following = {"following", "no seed is followed to a track that is mostly its hits", TD_AT_FOLLOWED,
                 following_cuts},
    followed_contest = {"ambiguity", "its track loses its hits to others", TD_AT_CANDIDATES,
                        followed_contest_cuts},
    fit = {"fit", "the fit rejects its track, or drops its hits", TD_AT_END, fit_cuts},
    connections = {"connections",  "its hits make no chain of doublets", TD_AT_TUPLETS, tuplet_cuts, true,
                   TD_TUPLET_LISTS},
    fishbone = {"n-tuplets", "other hits take the place of its own", TD_AT_TUPLETS, fishbone_cuts},
    tuplet_fit = {"fit", "the fit rejects its n-tuplets", TD_AT_FITTED_TUPLETS, tuplet_fit_cuts},
    tuplet_contest = {"ambiguity", "its track loses its hits to others", TD_AT_END, tuplet_contest_cuts},
    graph = {"graph", "no two edges join its hits on three layers", TD_AT_GRAPH, no_cuts},
    walk = {"walk", "the walk gives its hits to other paths", TD_AT_CANDIDATES, walk_cuts,
            .section = "tracks"};

static td_finder_stage in_section(td_finder_stage stage, const char *section)
{
    stage.section = section;
    return stage;
}

static int list_gnn_stages(json_t *settings, td_finder_stage *stages)
{
    const char *method = json_string_value(json_object_get(json_object_get(settings, "graph"), "method"));
    int count = 0;
    td_finder_stage edges = in_section(graph, "graph");
    if (!method || strcmp(method, "geometric") == 0) {
        stages[count++] = in_section(triplets, "graph");
        stages[count++] = in_section(seed_selection, "graph");
    } else {
        edges.cuts = strcmp(method, "module_map") == 0 ? module_map_cuts : neighbour_cuts;
    }
    stages[count++] = edges;
    stages[count++] = walk;
    stages[count++] = fit;
    return count;
}

int td_finder_stages(const char *kind, json_t *settings, td_finder_stage stages[TD_MAX_FINDER_STAGES])
{
    const struct {
        const char *kind;
        td_finder_stage stages[TD_MAX_FINDER_STAGES];
    } finders[] = {
        {"seeds", {triplets, seed_selection}},
        {"ftf_tracks",
         {in_section(triplets, "seeding"), in_section(seed_selection, "seeding"), following, followed_contest,
          fit}},
        {"pixel_tracks", {connections, fishbone, tuplet_fit, tuplet_contest}},
    };
    int count = strcmp(kind, "gnn_tracks") == 0 ? list_gnn_stages(settings, stages) : 0;
    for (size_t i = 0; i < TD_COUNT(finders); i++)
        for (; strcmp(kind, finders[i].kind) == 0 && finders[i].stages[count].name; count++)
            stages[count] = finders[i].stages[count];
    return count;
}
