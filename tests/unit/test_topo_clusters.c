/* Topological clustering, on every device, in calorimeters that are small enough for many events. */
#include <unistd.h>

#include "kernels/calo/args.h"
#include "src/device/cpu.h"
#include "src/simulation/calorimeter.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/events.h"
#include "tests/unit/topo_reference.h"

enum { BATCH = 4 };

/* Three layers of unlike granularity, with 670 cells. */
static const td_calorimeter layered = {
    {{{0.5, 0.2}, {0.1, 0.15}, {{-1, 0, 14, 9, 0.25F, 0}, {0, 1, 12, 9, 0.5F, 126}}, 2},
     {{0.5, 0.5}, {0.1, 0.2}, {{-1.5, 1.5, 12, 28, 0.25F, 234}}, 1},
     {{0, 0.3}, {0, 0.3}, {{-1.5, 1.5, 5, 20, 1, 570}}, 1}},
    .layer_count = 3,
    .cell_count = 670,
    .showers = 1,
    .mean_et = 2};

static void add_cell(void *context, int32_t cell, double eta, double phi, float noise)
{
    plain_calorimeter *cells = context;
    cells->eta[cell] = (float)eta;
    cells->phi[cell] = (float)phi;
    cells->noise[cell] = noise;
    cells->count = cell + 1;
}

static void add_pair(void *context, int32_t a, int32_t b)
{
    plain_calorimeter *cells = context;
    assert_true(a != b && cells->degree[a] < MOST_NEIGHBOURS && cells->degree[b] < MOST_NEIGHBOURS);
    cells->neighbours[a][cells->degree[a]++] = b;
    cells->neighbours[b][cells->degree[b]++] = a;
}

static plain_calorimeter *new_calorimeter(float seed, float grow, float terminal)
{
    plain_calorimeter *cells = must_allocate(1, sizeof *cells);
    cells->seed = seed, cells->grow = grow, cells->terminal = terminal;
    return cells;
}

static plain_calorimeter *layered_cells(void)
{
    plain_calorimeter *cells = new_calorimeter(4, 2, 0);
    td_calorimeter_visit_cells(&layered, add_cell, cells);
    td_calorimeter_visit_pairs(&layered, add_pair, cells);
    return cells;
}

/* Cells in no order, with random neighbours. Some have none, and the last three have 32, 64 and 100. */
static plain_calorimeter *tangled_cells(void)
{
    enum { ORDINARY = 500 };
    plain_calorimeter *cells = new_calorimeter(2.5F, 1.25F, 0.5F);
    td_random random = {7};
    for (int cell = 0; cell < ORDINARY + 3; cell++) {
        const double eta = td_random_uniform(&random, -5, 5), phi = td_random_uniform(&random, 2.5, 3.9);
        add_cell(cells, cell, eta, phi, (float)td_random_uniform(&random, 0.1, 1));
    }
    for (int i = 0; i < 2 * ORDINARY; i++) {
        const int a = (int)td_random_uniform(&random, 0, ORDINARY);
        add_pair(cells, a, (a + (int)td_random_uniform(&random, 1, ORDINARY)) % ORDINARY);
    }
    for (int hub = 0; hub < 3; hub++)
        for (int i = 0; i < (hub < 2 ? 32 << hub : 100); i++)
            add_pair(cells, ORDINARY + hub, 4 * i + hub);
    return cells;
}

/* serve_settings holds only one file, so the pairs have one of their own. */
static served serve_cells(const plain_calorimeter *cells, td_device *device)
{
    char path[] = "/tmp/trackd-XXXXXX", *table = NULL;
    size_t size = 0;
    FILE *pairs = fdopen(mkstemp(path), "w"), *text = open_memstream(&table, &size);
    assert_true(pairs && text);
    fputs("cell_id,eta,phi,noise\n", text);
    fputs("cell_a,cell_b\n", pairs);
    for (int cell = cells->count - 1; cell >= 0; cell--)
        for (int i = 0; i < cells->degree[cell]; i++)
            if (cells->neighbours[cell][i] < cell)
                fprintf(pairs, "%d,%d\n", cell, cells->neighbours[cell][i]);
    for (int cell = 0; cell < cells->count; cell++)
        fprintf(text, "%d,%.9g,%.9g,%.9g\n", cell, cells->eta[cell], cells->phi[cell], cells->noise[cell]);
    assert_true(fclose(pairs) == 0 && fclose(text) == 0);
    json_t *settings =
        json_pack("{si ss ss ss s[fff]}", "format", 1, "kind", "topo_clusters", "cells", "weights",
                  "neighbours", path, "thresholds", cells->seed, cells->grow, cells->terminal);
    const served model = serve_settings(settings, table, size, device);
    unlink(path);
    free(table);
    return model;
}

/* Every other event is in whole halves of the noise, for ties, zeros and cells that are just at a threshold.
 */
static void make_event(const plain_calorimeter *cells, int number, float *energy)
{
    td_random random = {(uint64_t)number};
    if (cells->count == layered.cell_count)
        td_simulate_showers(&layered, &(td_simulation){1, (uint64_t)number, TD_NOISE}, number % 40, energy);
    for (int cell = 0; cell < cells->count; cell++) {
        if (cells->count != layered.cell_count)
            energy[cell] =
                (float)td_random_normal(&random, cells->noise[cell] * (0.5 + 0.05 * (number % 25)));
        if (number % 2)
            energy[cell] = roundf(2 * energy[cell] / cells->noise[cell]) * cells->noise[cell] / 2;
    }
}

static double column_of(const td_event *answer, int column, int cluster)
{
    assert_true(cluster < answer->outputs[1 + column].shape[0]);
    return ((const float *)answer->outputs[1 + column].data)[cluster];
}

static void check_sums(const plain_calorimeter *cells, const float *energy, const td_event *answer,
                       int cluster, int seed)
{
    const int32_t *labels = answer->outputs[0].data;
    double total = 0, weight = 0, eta = 0, phi = 0;
    bool is_ambiguous = false; /* a cell opposite the seed may count as on either side */
    for (int cell = 0; cell < cells->count; cell++) {
        if (labels[cell] != cluster)
            continue;
        const double own = energy[cell],
                     offset = remainder((double)cells->phi[cell] - cells->phi[seed], 2 * M_PI);
        total += own;
        weight += fabs(own);
        eta += fabs(own) * cells->eta[cell];
        phi += fabs(own) * offset;
        is_ambiguous |= fabs(offset) > M_PI - 1e-4;
    }
    const double found_phi = column_of(answer, TD_CLUSTER_PHI, cluster);
    expect_near(column_of(answer, TD_CLUSTER_ENERGY, cluster), total, 1e-7 * weight);
    expect_near(column_of(answer, TD_CLUSTER_ET, cluster), total / cosh(eta / weight), 1e-7 * weight);
    expect_near(column_of(answer, TD_CLUSTER_ETA, cluster), eta / weight, 1e-6);
    assert_true(fabs(found_phi) <= (float)M_PI);
    assert_true(is_ambiguous ||
                fabs(remainder(found_phi - cells->phi[seed] - phi / weight, 2 * M_PI)) < 2e-6);
}

typedef struct {
    int clusters, moved_terminals;
} tally;

static void check_event(const plain_calorimeter *cells, const float *energy, const td_event *answer,
                        tally *seen)
{
    int expected[MOST_CELLS], seeds[MOST_CELLS];
    const int count = grow_clusters(cells, energy, expected, seeds);
    must(answer->error.code, &answer->error);
    assert_int_equal(answer->outputs[1].shape[0], count);
    for (int cell = 0; cell < cells->count; cell++) {
        int wanted = expected[cell];
        /* Where we differ from the original: a terminal cell goes to the strongest seed, and not the first to
         * come. */
        for (int i = 0; wanted >= 0 && i < cells->degree[cell]; i++) {
            const int other = cells->neighbours[cell][i];
            if (signal_over_noise(cells, energy, cell) <= cells->grow && expected[other] >= 0 &&
                signal_over_noise(cells, energy, other) > cells->grow)
                wanted = TD_MIN(wanted, expected[other]);
        }
        assert_int_equal(((const int32_t *)answer->outputs[0].data)[cell], wanted);
        seen->moved_terminals += wanted != expected[cell];
    }
    for (int cluster = 0; cluster < count; cluster++)
        check_sums(cells, energy, answer, cluster, seeds[cluster]);
    seen->clusters += count;
}

/* Events run in batches. Each must also have the bytes that it gets alone on the plainest CPU. */
static void check_events(plain_calorimeter *cells, int count)
{
    td_device *cpu = NULL;
    td_error error;
    must(td_cpu_open("baseline", 1, &cpu, &error), &error);
    served model = serve_cells(cells, test_device()), plainest = serve_cells(cells, cpu);
    tally seen = {0};
    for (int first = 0; first < count; first += BATCH) {
        float energies[BATCH][MOST_CELLS];
        td_tensor inputs[BATCH];
        td_event events[BATCH];
        for (int i = 0; i < BATCH; i++) {
            make_event(cells, 7 * (first + i), energies[i]);
            inputs[i] = (td_tensor){"energy", TD_FP32, 1, {cells->count}, energies[i]};
            events[i] = (td_event){&inputs[i], 1};
        }
        run_batch(&model, events, BATCH);
        for (int i = 0; i < BATCH; i++) {
            check_event(cells, energies[i], &events[i], &seen);
            td_event alone = run_one(&plainest, &inputs[i], 1);
            assert_true(same_outputs(&alone, &events[i]));
            td_event_release(&alone);
            td_event_release(&events[i]);
        }
    }
    assert_true(seen.clusters > 2 * count && seen.moved_terminals > count / 4);
    unserve(&model);
    unserve(&plainest);
    cpu->ops->close(cpu);
    free(cells);
}

static void showers_are_grouped_as_by_the_original_algorithm(void **state)
{
    (void)state;
    check_events(layered_cells(), device_is_emulated() ? 24 : 1000);
}

static void so_are_cells_with_any_neighbours_and_thresholds(void **state)
{
    (void)state;
    check_events(tangled_cells(), device_is_emulated() ? 12 : 200);
}

static void a_negative_cluster_lies_across_the_seam(void **state)
{
    (void)state;
    plain_calorimeter *cells = new_calorimeter(4, 2, 0);
    add_cell(cells, 0, 1, M_PI - 0.1, 1);
    add_cell(cells, 1, 2, 0.3 - M_PI, 1);
    add_pair(cells, 0, 1);
    served model = serve_cells(cells, test_device());
    td_event answer = run_one(&model, &(td_tensor){"energy", TD_FP32, 1, {2}, (float[]){-5, 3}}, 1);
    expect_near(column_of(&answer, TD_CLUSTER_ENERGY, 0), -2, 0);
    expect_near(column_of(&answer, TD_CLUSTER_ETA, 0), 1.375, 0);
    expect_near(column_of(&answer, TD_CLUSTER_ET, 0), -2 / cosh(1.375), 1e-7);
    expect_near(column_of(&answer, TD_CLUSTER_PHI, 0), 0.05 - M_PI, 1e-6);
    td_event_release(&answer);
    unserve(&model);
    free(cells);
}

static void silent_and_saturated_events_are_answered(void **state)
{
    (void)state;
    plain_calorimeter *cells = layered_cells();
    served model = serve_cells(cells, test_device());
    const float levels[] = {0, 1e-44F, 0.4F, -7, 3e35F};
    for (size_t i = 0; i < TD_COUNT(levels); i++) {
        float energy[MOST_CELLS];
        for (int cell = 0; cell < cells->count; cell++)
            energy[cell] = levels[i];
        td_event answer = run_one(&model, &(td_tensor){"energy", TD_FP32, 1, {cells->count}, energy}, 1);
        const int clusters = i >= 3;
        assert_int_equal(answer.outputs[1].shape[0], clusters);
        for (int cell = 0; cell < cells->count; cell++)
            assert_int_equal(((const int32_t *)answer.outputs[0].data)[cell], clusters - 1);
        assert_true(!clusters || fabs(column_of(&answer, TD_CLUSTER_ETA, 0)) < 0.1);
        td_event_release(&answer);
    }
    unserve(&model);
    free(cells);
}

static void running_out_of_memory_anywhere_is_a_refusal(void **state)
{
    (void)state;
    if (device_is_emulated()) /* the same host code */
        skip();
    plain_calorimeter *cells = layered_cells();
    served model = serve_cells(cells, test_device());
    float energy[MOST_CELLS];
    make_event(cells, 10, energy);
    assert_true(fail_each_allocation(&model, &(td_tensor){"energy", TD_FP32, 1, {cells->count}, energy}, 1) >
                30);
    unserve(&model);
    free(cells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(showers_are_grouped_as_by_the_original_algorithm),
        cmocka_unit_test(so_are_cells_with_any_neighbours_and_thresholds),
        cmocka_unit_test(a_negative_cluster_lies_across_the_seam),
        cmocka_unit_test(silent_and_saturated_events_are_answered),
        cmocka_unit_test(running_out_of_memory_anywhere_is_a_refusal),
    };
    return RUN_ON_DEVICES(tests);
}
