/* Seeded random stages on every device, against tests/unit/stage_reference.c. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/devices.h"
#include "tests/unit/stage_reference.h"

enum { PRECISIONS = 3, ACTIVATIONS = TD_TANH + 1, GUARD_BYTE = 0x7B };

/* Its arrays are host scratch. */
typedef struct {
    int number;
    unsigned short seed[3];
    td_lane *lane;
    bool on_edges;
    bool whole_numbers; /* small enough that every sum is exact, in any order */
    int nodes, edges;
    td_stage stage;
    td_stage_args args;
} problem;

static int below(problem *p, int limit)
{
    return (int)(nrand48(p->seed) % limit);
}

#define ONE_OF(p, ...) ((const int[]){__VA_ARGS__}[below(p, TD_COUNT(((const int[]){__VA_ARGS__})))])

static void *zeros(const problem *p, size_t count)
{
    void *memory = p->lane->device->ops->host_scratch(p->lane, count * 4);
    assert_non_null(memory);
    return memset(memory, 0, count * 4);
}

/* Within `spread` of `centre`, with zeros for padding. */
static float *random_rows(problem *p, int rows, int width, double centre, double spread)
{
    const int64_t stride = TD_PADDED(width);
    float *values = zeros(p, (size_t)(rows * stride));
    for (int64_t row = 0; row < rows; row++)
        for (int column = 0; column < width; column++) {
            const double value = centre + spread * (2 * erand48(p->seed) - 1);
            values[row * stride + column] = (float)(p->whole_numbers ? nearbyint(value) : value);
        }
    return values;
}

/* Node 0 has many edges, and some nodes have none. */
static problem start_problem(int number, bool on_edges, int rows)
{
    problem p = {
        .number = number, .seed = {1, 2, (unsigned short)number}, .lane = fresh_lane(), .on_edges = on_edges};
    p.stage.precision = (td_precision)(number % PRECISIONS);
    p.args.rows = rows;
    p.nodes = on_edges ? 1 + rows / 3 : rows;
    p.edges = on_edges ? rows : 2 * rows;
    int32_t *ends = zeros(&p, 2 * (size_t)p.edges);
    for (int i = 0; i < 2 * p.edges; i++)
        ends[i] = below(&p, p.edges) < 20 && below(&p, 2) ? 0 : below(&p, p.nodes);
    p.args.graph = (td_graph){.source = ends, .target = ends + p.edges};
    return p;
}

static int input_rows(const problem *p, td_term_op op)
{
    const bool reads_edges = op >= TD_TERM_SUM && op != TD_TERM_WEIGHTED;
    return op == TD_TERM_VALUE ? (int)p->args.rows : reads_edges ? p->edges : p->nodes;
}

/* Its padding is filled too, and must have no effect. Divisors stay away from zero. */
static void add_term(problem *p, td_term_op op, int width)
{
    const bool divides = op == TD_TERM_RATIO;
    const double spread = p->whole_numbers ? 40 : divides ? 0.3 : 1;
    p->args.inputs[p->stage.term_count] =
        random_rows(p, input_rows(p, op), TD_PADDED(width), divides, spread);
    if (op == TD_TERM_WEIGHTED)
        p->args.edge_weights[p->stage.term_count] = random_rows(p, p->edges, TD_PADDED(1), 0, 1);
    p->stage.terms[p->stage.term_count++] = (td_term){op, (td_side)below(p, 3), width};
}

static td_layer *add_layer(problem *p, int width)
{
    td_stage *stage = &p->stage;
    td_layer *layer = &stage->layers[stage->layer_count];
    const bool first = stage->layer_count++ == 0;
    const int64_t stride = TD_PADDED(width);
    int widths[TD_MAX_TERMS], count = first ? stage->term_count : 1;
    for (int i = 0; i < count; i++) {
        widths[i] = first ? stage->terms[i].width : layer[-1].width;
        layer->depth += TD_PADDED(widths[i]);
    }
    float *weight =
        random_rows(p, layer->depth, width, 0, p->whole_numbers ? 0.7 : 1.5 / sqrt(layer->depth + 1));
    for (int64_t i = 0; i < layer->depth * stride; i++)
        weight[i] = (float)reference_round(stage->precision, weight[i]);
    layer->weight = weight;
    for (int i = 0; i < count; weight += TD_PADDED(widths[i]) * stride, i++)
        memset(weight + widths[i] * stride, 0,
               sizeof(float) * (size_t)((TD_PADDED(widths[i]) - widths[i]) * stride));
    layer->width = width;
    layer->bias = random_rows(p, 1, width, 0, 1);
    return layer;
}

static void add_node_parts(problem *p)
{
    p->args.source_part = random_rows(p, p->nodes, p->stage.layers[0].width, 0, 1);
    p->args.target_part = random_rows(p, p->nodes, p->stage.layers[0].width, 0, 1);
}

static void add_random_layer(problem *p, int width)
{
    td_layer *layer = add_layer(p, width);
    layer->activation = (td_activation)below(p, ACTIVATIONS);
    layer->normalise = width >= 8 && below(p, 2); /* a narrower one would magnify rounding errors */
    if (below(p, 2)) {
        layer->scale = random_rows(p, 1, width, 1, 0.5);
        layer->shift = random_rows(p, 1, width, 0, 1);
    }
}

/* Half of them keep to what a GPU fuses. */
static problem random_problem(int number)
{
    static const int row_counts[] = {1, 7, 15, 16, 17, 47, 49, 65, 100, 130, 290};
    const bool fusable = number / 6 % 2 == 0;
    problem p = start_problem(number, number / 3 % 2, row_counts[number % TD_COUNT(row_counts)]);
    const bool has_parts = p.on_edges && below(&p, 3);
    for (int terms = below(&p, 4) + !has_parts; terms > 0; terms--) {
        const int op =
            p.on_edges
                ? (fusable ? TD_TERM_VALUE
                           : ONE_OF(&p, TD_TERM_VALUE, TD_TERM_PRODUCT, TD_TERM_ABS_DIFF, TD_TERM_RATIO))
            : fusable ? ONE_OF(&p, TD_TERM_VALUE, TD_TERM_SUM, TD_TERM_MEAN, TD_TERM_WEIGHTED)
                      : TD_TERM_SUM + below(&p, TD_TERM_WEIGHTED - TD_TERM_SUM + 1);
        add_term(&p, (td_term_op)op, ONE_OF(&p, 1, 3, 16, 17, 32, 48, 70, 128, 150));
    }
    const int widest = fusable ? ONE_OF(&p, 32, 64, 128) : ONE_OF(&p, 20, 50, 170);
    for (int layers = 1 + below(&p, 3); layers > 0; layers--)
        add_random_layer(&p, below(&p, 3) ? 1 + below(&p, widest) : widest);
    if (has_parts)
        add_node_parts(&p);
    if (below(&p, 3) == 0)
        p.args.residual =
            random_rows(&p, (int)p.args.rows, p.stage.layers[p.stage.layer_count - 1].width, 0, 1);
    return p;
}

static int output_width(const problem *p)
{
    return p->stage.layers[p->stage.layer_count - 1].width;
}

static size_t row_bytes(int64_t rows, int width)
{
    return (size_t)rows * TD_PADDED(width) * sizeof(float);
}

/* The arguments for the rows from `first` on. */
static td_stage_args device_args(const problem *p, int first)
{
    td_lane *lane = p->lane;
    td_stage_args args = {.rows = p->args.rows - first};
    const int32_t *host_ends[] = {[TD_INCOMING] = p->args.graph.target, [TD_OUTGOING] = p->args.graph.source};
    for (int side = TD_INCOMING; side <= TD_OUTGOING; side++) {
        int32_t *ends = td_send(lane, host_ends[side], (size_t)p->edges * sizeof *ends), *offsets, *edges;
        TD_SCRATCH(lane, offsets, p->nodes + 1);
        TD_SCRATCH(lane, edges, p->edges);
        lane->device->ops->group(lane, ends, p->edges, p->nodes, offsets, edges);
        *(side == TD_INCOMING ? &args.graph.target : &args.graph.source) = ends + (p->on_edges ? first : 0);
        args.graph.offsets[side] = offsets + (p->on_edges ? 0 : first);
        args.graph.edges[side] = edges;
    }
    for (int i = 0; i < p->stage.term_count; i++) {
        const td_term term = p->stage.terms[i];
        args.inputs[i] = td_send(lane, p->args.inputs[i], row_bytes(input_rows(p, term.op), term.width));
        if (term.op == TD_TERM_VALUE)
            args.inputs[i] += (int64_t)first * TD_PADDED(term.width);
        if (term.op == TD_TERM_WEIGHTED)
            args.edge_weights[i] = td_send(lane, p->args.edge_weights[i], row_bytes(p->edges, 1));
    }
    if (p->args.residual)
        args.residual = td_send(lane, p->args.residual + (int64_t)first * TD_PADDED(output_width(p)),
                                row_bytes(args.rows, output_width(p)));
    if (p->args.source_part) {
        args.source_part = td_send(lane, p->args.source_part, row_bytes(p->nodes, p->stage.layers[0].width));
        args.target_part = td_send(lane, p->args.target_part, row_bytes(p->nodes, p->stage.layers[0].width));
    }
    return args;
}

static const float *run_with(const problem *p, const td_stage_args *args, int64_t rows_to_fetch)
{
    td_device *device = p->lane->device;
    void *loaded = NULL;
    td_error error;
    assert_int_equal(device->ops->stage_load(device, &p->stage, &loaded, &error), TD_OK);
    device->ops->stage_run(p->lane, loaded, args);
    const float *result = downloaded(p->lane, args->output, row_bytes(rows_to_fetch, output_width(p)));
    device->ops->stage_free(device, loaded);
    return result;
}

/* Also checks that the row after the last is left alone. */
static const float *run_from(const problem *p, int first)
{
    td_stage_args args = device_args(p, first);
    const size_t bytes = row_bytes(args.rows + 1, output_width(p));
    args.output = p->lane->device->ops->scratch(p->lane, bytes);
    p->lane->device->ops->fill(p->lane, args.output, GUARD_BYTE, bytes);
    const float *result = run_with(p, &args, args.rows + 1);
    for (size_t at = row_bytes(args.rows, output_width(p)); at < bytes; at++)
        assert_int_equal(((const char *)result)[at], GUARD_BYTE);
    return result;
}

/* `tolerance` is relative to one plus the row's largest value. */
static void expect_reference(const problem *p, const float *result, double tolerance)
{
    const int width = output_width(p), stride = TD_PADDED(width);
    for (int64_t row = 0; row < p->args.rows; row++, result += stride) {
        double expected[REFERENCE_MAX_WIDTH], largest = 0;
        reference_row(&p->stage, &p->args, p->edges, row, expected);
        for (int column = 0; column < width; column++)
            largest = fmax(largest, fabs(expected[column]));
        for (int column = 0; column < stride; column++)
            if (column < width ? !(fabs(result[column] - expected[column]) <= tolerance * (1 + largest))
                               : !(fabsf(result[column]) <= 1))
                fail_msg("problem %d, row %d, column %d: %.9g, not %.9g", p->number, (int)row, column,
                         result[column], expected[column]);
    }
}

/* An operand that lies on a boundary may round the other way, by one unit in its last place. */
static double tolerance_of(td_precision precision)
{
    return precision == TD_PRECISION_FP32 ? 1e-5 : precision == TD_PRECISION_BF16 ? 0x1p-7 : 0x1p-9;
}

static void random_stages_match_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < 132; number++) {
        const problem p = random_problem(number);
        expect_reference(&p, run_from(&p, 0), tolerance_of(p.stage.precision));
    }
}

/* With one layer on plain values no operand is in doubt, so every precision is held to FP32's tolerance. */
static void every_activation_is_accurate(void **state)
{
    (void)state;
    for (int number = 0; number < PRECISIONS * ACTIVATIONS; number++) {
        problem p = start_problem(number, false, 20);
        add_term(&p, TD_TERM_VALUE, 24);
        td_layer *layer = add_layer(&p, 30);
        layer->activation = (td_activation)(number / PRECISIONS);
        layer->normalise = true;
        layer->scale = random_rows(&p, 1, 30, 0, 4);
        layer->shift = random_rows(&p, 1, 30, 0, 1);
        expect_reference(&p, run_from(&p, 0), tolerance_of(TD_PRECISION_FP32));
    }
}

/* This is the test of the tensor cores' layouts. Values reach thousands, so operands do get rounded. */
static void whole_numbers_come_out_exactly(void **state)
{
    (void)state;
    static const int widths[] = {16, 32, 50, 64, 128, 144};
    for (int number = 0; number < 2 * PRECISIONS * (int)TD_COUNT(widths); number++) {
        const int width = widths[number / (2 * PRECISIONS)];
        problem p = start_problem(number, number / PRECISIONS % 2, 37);
        p.whole_numbers = true;
        add_term(&p, TD_TERM_VALUE, width);
        if (!p.on_edges)
            add_term(&p, TD_TERM_SUM, 2 * width + 1);
        add_layer(&p, width)->activation = TD_RELU;
        add_layer(&p, width);
        add_layer(&p, width);
        if (p.on_edges)
            add_node_parts(&p);
        expect_reference(&p, run_from(&p, 0), 0);
    }
}

static bool can_pack(const problem *p)
{
    td_device *device = p->lane->device;
    void *loaded = NULL;
    td_error error;
    assert_int_equal(device->ops->stage_load(device, &p->stage, &loaded, &error), TD_OK);
    const bool can = device->ops->stage_can_pack && device->ops->stage_can_pack(loaded);
    device->ops->stage_free(device, loaded);
    assert_true(can || !device_is_emulated());
    return can;
}

/* The order of a packed row is the device's own, so a stage copies each from an FP32 row that is too wide to
 * be taken for packed. */
static const float *packed_copy(const problem *p, const float *host, int rows, int width)
{
    const int wider = width + TD_PADDED(1);
    float *input = zeros(p, (size_t)rows * wider), *weight = zeros(p, (size_t)wider * width);
    for (int64_t row = 0; row < rows; row++)
        memcpy(input + row * wider, host + row * width, sizeof(float) * (size_t)width);
    for (int i = 0; i < width; i++)
        weight[i * width + i] = 1;
    problem copy = *p;
    copy.stage = (td_stage){
        TD_PRECISION_BF16, 1, {{.width = wider}}, 1, {{wider, width, weight, zeros(p, (size_t)width)}}};
    td_stage_args args = {rows, .inputs = {td_send(p->lane, input, row_bytes(rows, wider))}, .packs = true};
    TD_SCRATCH(p->lane, args.output, rows * width / 2);
    run_with(&copy, &args, 0);
    return args.output;
}

static void packed_rows_hold_whole_numbers_exactly(void **state)
{
    (void)state;
    static const int widths[] = {32, 64, 96, 128};
    for (int number = 0; number < 32; number++) {
        const int input_width = widths[number % 4], width = widths[number / 4 % 4];
        problem p = start_problem(number, number / 16, 37);
        p.stage.precision = TD_PRECISION_BF16;
        p.whole_numbers = true;
        add_term(&p, TD_TERM_VALUE, input_width);
        add_term(&p, p.on_edges ? TD_TERM_VALUE : TD_TERM_SUM, input_width);
        add_layer(&p, width)->activation = TD_RELU;
        add_layer(&p, 10);
        if (p.on_edges)
            add_node_parts(&p);
        if (!can_pack(&p))
            return;
        td_stage_args args = device_args(&p, 0);
        args.packs = true;
        for (int i = 0; i < p.stage.term_count; i++)
            args.inputs[i] =
                packed_copy(&p, p.args.inputs[i], input_rows(&p, p.stage.terms[i].op), input_width);
        if (p.on_edges) {
            args.source_part = packed_copy(&p, p.args.source_part, p.nodes, width);
            args.target_part = packed_copy(&p, p.args.target_part, p.nodes, width);
        }
        TD_SCRATCH(p.lane, args.output, args.rows * TD_PADDED(output_width(&p)));
        expect_reference(&p, run_with(&p, &args, args.rows), 0);
    }
}

static void expect_same_bits_from(const problem *p, int first)
{
    const float *whole = run_from(p, 0) + (int64_t)first * TD_PADDED(output_width(p));
    if (memcmp(run_from(p, first), whole, row_bytes(p->args.rows - first, output_width(p))) != 0)
        fail_msg("problem %d changes without its first %d rows", p->number, first);
}

static void a_row_does_not_depend_on_its_place(void **state)
{
    (void)state;
    for (int number = 200; number < 224; number++) {
        problem p = random_problem(number);
        expect_same_bits_from(&p, 1 + below(&p, (int)p.args.rows));
    }
}

/* A real GPU takes tens of thousands of rows in a substep. */
static void large_stages_run_in_place(void **state)
{
    (void)state;
    const bool on_gpu = !test_device()->is_cpu && !device_is_emulated();
    for (int number = 0; number < PRECISIONS; number++) {
        problem p = start_problem(number, true, on_gpu ? 80001 : 801);
        const int width = on_gpu ? 128 : 40;
        add_term(&p, TD_TERM_VALUE, width);
        add_random_layer(&p, width);
        add_random_layer(&p, width);
        add_node_parts(&p);
        td_stage_args args = device_args(&p, 0);
        args.output = (float *)args.inputs[0];
        expect_reference(&p, run_with(&p, &args, args.rows), tolerance_of(p.stage.precision));
        expect_same_bits_from(&p, (int)p.args.rows * 2 / 3);
    }
}

static void a_nan_stays_in_its_row(void **state)
{
    (void)state;
    enum { ROWS = 20, WIDTH = 32, BAD_ROW = 9 };
    for (int number = 0; number < PRECISIONS; number++) {
        problem p = start_problem(number, false, ROWS);
        add_term(&p, TD_TERM_VALUE, WIDTH);
        add_layer(&p, WIDTH)->activation = TD_RELU;
        add_layer(&p, WIDTH)->activation = TD_TANH;
        ((float *)p.args.inputs[0])[BAD_ROW * WIDTH + 5] = NAN;
        const float *result = run_from(&p, 0);
        for (int i = 0; i < ROWS * WIDTH; i++)
            assert_int_equal(isnan(result[i]) != 0, i / WIDTH == BAD_ROW);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_numbers_come_out_exactly),
        cmocka_unit_test(packed_rows_hold_whole_numbers_exactly),
        cmocka_unit_test(every_activation_is_accurate),
        cmocka_unit_test(random_stages_match_the_reference),
        cmocka_unit_test(a_row_does_not_depend_on_its_place),
        cmocka_unit_test(large_stages_run_in_place),
        cmocka_unit_test(a_nan_stays_in_its_row),
    };
    return RUN_ON_DEVICES(tests);
}
