#include "tests/unit/building.h"

#include <unistd.h>

#include "src/simulation/random.h"

td_code try_builder(const td_graph_builder *table, json_t *settings, const void *file, size_t bytes,
                    builder *opened, td_error *error)
{
    *opened = (builder){table, must_allocate(1, sizeof(td_model)), shipped_detector("trackml")};
    char path[PATH_MAX], *folder = opened->model->folder = strdup("/tmp/trackd-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/file", folder);
    FILE *stream = fopen(path, "wb");
    assert_true(stream && fwrite(file, 1, bytes, stream) == bytes && fclose(stream) == 0);

    td_model_declare(opened->model, td_hit_inputs, TD_HIT_INPUTS, td_hit_inputs, 0);
    const td_code code = table->load(opened->model, opened->detector, settings, &opened->state, error);
    json_decref(settings);
    unlink(path);
    rmdir(folder);
    return code == TD_OK ? table->place(opened->state, test_device(), &opened->resident, error) : code;
}

builder open_builder(const td_graph_builder *table, json_t *settings, const void *file, size_t bytes)
{
    builder opened;
    td_error error;
    expect_ok(try_builder(table, settings, file, bytes, &opened, &error), &error);
    return opened;
}

void close_builder(builder *opened)
{
    if (opened->resident)
        opened->table->evict(opened->state, test_device(), opened->resident);
    if (opened->state)
        opened->table->unload(opened->state);
    td_detector_free(opened->detector);
    td_model_free(opened->model);
}

void add_edge(graph *to, int64_t source, int64_t target)
{
    if (to->count == to->capacity)
        to->edges = reallocarray(to->edges, to->capacity = 2 * to->capacity + 64, sizeof *to->edges);
    if (!to->edges)
        abort();
    to->edges[to->count++] = (uint64_t)source << 32 | (uint64_t)target;
}

static int compare_edges(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return a < b ? -1 : a > b;
}

void settle(graph *edges)
{
    if (edges->count > 0)
        qsort(edges->edges, edges->count, sizeof *edges->edges, compare_edges);
    size_t kept = 0;
    for (size_t i = 0; i < edges->count; i++)
        if (kept == 0 || edges->edges[i] != edges->edges[kept - 1])
            edges->edges[kept++] = edges->edges[i];
    edges->count = kept;
}

size_t count_missing(const graph *wanted, const graph *found)
{
    size_t missing = 0;
    for (size_t i = 0; i < wanted->count; i++)
        missing += found->count == 0 || !bsearch(&wanted->edges[i], found->edges, found->count,
                                                 sizeof *found->edges, compare_edges);
    return missing;
}

void expect_same_graph(const graph *wanted, graph found)
{
    expect_ok(found.error.code, &found.error);
    assert_int_equal(found.count, wanted->count);
    assert_int_equal(count_missing(wanted, &found), 0);
    free(found.edges);
}

typedef struct {
    td_event event;
    td_tensor inputs[TD_HIT_TENSORS + 1];
    int64_t *wide_ids;
} request;

static void make_request(const builder *opened, const td_labelled_event *hits, bool wide, request *made)
{
    const int64_t count = hits->hits.count;
    made->wide_ids = must_allocate((size_t)count, sizeof *made->wide_ids);
    for (int64_t row = 0; row < count; row++)
        made->wide_ids[row] = hits->module_id[row];
    td_hit_tensors(&hits->hits, made->inputs);
    made->inputs[TD_HIT_TENSORS] = (td_tensor){
        "module_id", wide ? TD_INT64 : TD_INT32, 1, {count}, wide ? (void *)made->wide_ids : hits->module_id};
    made->event = (td_event){made->inputs, TD_COUNT(made->inputs)};
    expect_ok(td_event_bind(&made->event, opened->model->inputs, opened->model->input_count),
              &made->event.error);
}

static td_code run_builder(const builder *opened, td_lane *lane, td_event *const *events, size_t count,
                           td_edge_list *edges)
{
    td_hit_batch hits;
    TD_TRY(td_hits_send(lane, events, count, &hits));
    return opened->table->build(opened->state, opened->resident, lane, events, &hits, edges);
}

void build_batch(const builder *opened, const td_labelled_event *const *events, size_t count, graph *graphs)
{
    enum { MOST = 8 };
    request requests[MOST];
    td_event *batch[MOST];
    assert_true(count <= MOST);
    for (size_t i = 0; i < count; i++) {
        make_request(opened, events[i], i % 2, &requests[i]);
        batch[i] = &requests[i].event;
    }
    td_lane *lane = fresh_lane();
    td_edge_list list = {0};
    expect_ok(run_builder(opened, lane, batch, count, &list), &lane->error);
    const int32_t *source = downloaded(lane, list.source, (size_t)list.count * sizeof *source);
    const int32_t *target = downloaded(lane, list.target, (size_t)list.count * sizeof *target);
    int64_t first = 0;
    for (size_t i = 0; i < count; first += events[i++]->hits.count) {
        graphs[i] = (graph){.error = batch[i]->error};
        for (int32_t edge = 0; !graphs[i].error.code && edge < list.count; edge++) {
            if (source[edge] < first || source[edge] >= first + events[i]->hits.count)
                continue;
            assert_in_range(target[edge], first, first + events[i]->hits.count - 1);
            add_edge(&graphs[i], source[edge] - first, target[edge] - first);
        }
        settle(&graphs[i]);
        free(requests[i].wide_ids);
    }
}

graph build_one(const builder *opened, const td_labelled_event *event)
{
    graph built;
    build_batch(opened, &event, 1, &built);
    return built;
}

td_labelled_event crowded_event(const td_detector *detector, uint64_t seed, int tracks)
{
    td_random random = {seed};
    td_particle *particles = must_allocate((size_t)tracks, sizeof *particles);
    for (int i = 0; i < tracks; i++) {
        particles[i].pt = 1 / td_random_uniform(&random, 0.05, 0.95);
        particles[i].eta = td_random_uniform(&random, -1, 3);
        particles[i].phi = M_PI + td_random_uniform(&random, -0.1, 0.1);
        particles[i].charge = i % 2 ? 1 : -1;
        particles[i].vertex[2] = td_random_normal(&random, 30);
    }
    const td_simulation simulation = {seed, 0, TD_SMEARING | TD_SCATTERING | TD_HOLES | TD_OVERLAPS};
    td_labelled_event event;
    td_error error;
    expect_ok(td_simulate_particles(detector, &simulation, particles, tracks, &event, &error), &error);
    free(particles);
    return event;
}

td_labelled_event blank_event(int64_t hits)
{
    const size_t count = (size_t)hits;
    int32_t *volume_id = must_allocate(count, sizeof(int32_t)),
            *layer_id = must_allocate(count, sizeof(int32_t));
    for (size_t row = 0; row < count; row++) {
        volume_id[row] = 8;
        layer_id[row] = 2;
    }
    return (td_labelled_event){{must_allocate(count, sizeof(float)), must_allocate(count, sizeof(float)),
                                must_allocate(count, sizeof(float)), volume_id, layer_id, hits},
                               .module_id = must_allocate(count, sizeof(int32_t))};
}

void move_hit(td_labelled_event *event, int64_t row, double x, double y, double z)
{
    ((float *)event->hits.x)[row] = (float)x;
    ((float *)event->hits.y)[row] = (float)y;
    ((float *)event->hits.z)[row] = (float)z;
}

/* The graph of the event with its rows shuffled, in the original rows. */
static graph build_shuffled(const builder *opened, const td_labelled_event *event)
{
    const td_hit_columns *hits = &event->hits;
    td_labelled_event shuffled = blank_event(hits->count);
    int64_t *from = must_allocate((size_t)hits->count, sizeof *from);
    td_random random = {7};
    for (int64_t row = 0; row < hits->count; row++) {
        const uint64_t other = td_random_bits(&random) % (uint64_t)(row + 1);
        from[row] = from[other];
        from[other] = row;
    }
    for (int64_t row = 0; row < hits->count; row++) {
        move_hit(&shuffled, row, hits->x[from[row]], hits->y[from[row]], hits->z[from[row]]);
        ((int32_t *)shuffled.hits.volume_id)[row] = hits->volume_id[from[row]];
        ((int32_t *)shuffled.hits.layer_id)[row] = hits->layer_id[from[row]];
        shuffled.module_id[row] = event->module_id[from[row]];
    }
    graph built = build_one(opened, &shuffled);
    for (size_t i = 0; i < built.count; i++)
        built.edges[i] =
            (uint64_t)from[built.edges[i] >> 32] << 32 | (uint64_t)from[built.edges[i] & UINT32_MAX];
    settle(&built);
    td_labelled_event_free(&shuffled);
    free(from);
    return built;
}

void expect_independent(const builder *opened, const td_labelled_event *event, const td_labelled_event *other,
                        const td_labelled_event *refused, const char *words)
{
    const graph alone = build_one(opened, event), other_alone = build_one(opened, other), none = {0};
    assert_true(alone.count > 0 && other_alone.count > 0);
    expect_same_graph(&alone, build_shuffled(opened, event));

    td_labelled_event empty = blank_event(0);
    expect_same_graph(&none, build_one(opened, &empty));
    const td_labelled_event *batch[] = {&empty, other, refused, event, &empty, &empty, event, &empty};
    graph graphs[TD_COUNT(batch)];
    build_batch(opened, batch, TD_COUNT(batch), graphs);
    for (size_t i = 0; i < TD_COUNT(batch); i++) {
        if (batch[i] == refused)
            expect_refusal(graphs[i].error.code, &graphs[i].error, words);
        else
            expect_same_graph(batch[i] == event   ? &alone
                              : batch[i] == other ? &other_alone
                                                  : &none,
                              graphs[i]);
    }
    td_labelled_event_free(&empty);
    free(alone.edges);
    free(other_alone.edges);
}

void expect_clean_failures(const builder *opened, const td_labelled_event *event)
{
    request made;
    make_request(opened, event, false, &made);
    td_event *batch = &made.event;
    int allocations = 0;
    for (bool failed = true; failed; allocations++) {
        td_lane *lane = fresh_lane();
        td_edge_list list;
        plan_allocation_failure(lane->device, allocations);
        const td_code code = run_builder(opened, lane, &batch, 1, &list);
        failed = end_allocation_failure(lane->device);
        assert_int_equal(code, failed ? TD_RESOURCE_EXHAUSTED : TD_OK);
    }
    assert_true(allocations > 20);
    free(made.wide_ids);
}
