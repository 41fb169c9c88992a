/* A stage on the CPU. A tile of rows goes through every layer while it is in the L1 and L2 caches.
 * A row's result does not depend on its place in a tile. */
#include "common/macros.h"
#include "kernels/cpu_kernels.h"
#include "kernels/network/lookahead.h"
#include "kernels/network/rows.h"

/* A tile is split into blocks of BLOCK_ROWS rows by one panel of columns. One block's sums fill the
 * registers. */
enum {
    TILE_ROWS = 48,
    BLOCK_ROWS = TD_ELEMENTS == 16 ? 8 : 6,
    PANEL_VECTORS = 2,
    PANEL = PANEL_VECTORS * TD_ELEMENTS
};

typedef struct {
    _Alignas(64) td_stage stage; /* its weights are in panels: [panel][step][column] */
    int widest;                  /* the padded width of the widest layer */
    int blocks;                  /* the number in a tile, over all layers */
} packed_stage;

/* One stretch of a layer's input, for the rows of a tile. */
typedef struct {
    const float *rows;
    int64_t stride;
    int steps;
} operand;

typedef struct {
    const td_stage_args *args;
    int64_t first_row;
    int rows;
    operand operands[TD_MAX_TERMS];
    int operand_count;
    float *sums;              /* [TILE_ROWS][padded width] */
    td_vf squares[TILE_ROWS]; /* each row's sum of squares, still to be added across the vector */
    _Alignas(64) float factors[TILE_ROWS]; /* what LayerNorm multiplies each row by */
    /* Node parts of each row, or NULL after the first layer. */
    const float *(*parts)[2];
    td_lookahead ahead;
} tile;

/* With BF16 instructions, one step of a product takes two inputs, packed in the space of one float. */
TD_INLINE bool uses_pairs(td_precision precision)
{
#ifdef __AVX512BF16__
    return precision == TD_PRECISION_BF16;
#else
    (void)precision;
    return false;
#endif
}

TD_INLINE int steps_for(int width, bool pairs)
{
    return pairs ? TD_CEIL_DIV(width, 2) : width;
}

TD_INLINE td_vf multiply_add(td_vf input, td_vf weight, td_vf sum, bool pairs)
{
#ifdef __AVX512BF16__
    if (pairs)
        return _mm512_dpbf16_ps(sum, (__m512bh)input, (__m512bh)weight);
#endif
    (void)pairs;
    return td_fma(input, weight, sum);
}

TD_INLINE void store_operand(float *row, int column, td_vf value, td_precision precision)
{
#ifdef __AVX512BF16__
    if (uses_pairs(precision)) {
        _mm256_store_ps(row + column / 2, (__m256)_mm512_cvtneps_pbh(value));
        return;
    }
#endif
    td_store(row + column, td_round_to(precision, value));
}

static size_t packed_bytes(const td_stage *stage)
{
    enum { VECTORS = 3 }; /* bias, scale, shift */
    size_t floats = 0;
    for (int i = 0; i < stage->layer_count; i++)
        floats += (size_t)(stage->layers[i].depth + VECTORS) * TD_PADDED(stage->layers[i].width);
    return sizeof(packed_stage) + floats * sizeof(float);
}

/* Packs `columns` columns of `width` rows of weights. Returns the end of what it wrote. */
static float *pack_stretch(float *to, const float *from, int64_t stride, int width, int columns, bool pairs)
{
    for (int64_t step = 0; step < steps_for(width, pairs); step++)
        for (int column = 0; column < columns; column += TD_ELEMENTS, to += TD_ELEMENTS) {
            if (!pairs) {
                td_store(to, td_load(from + step * stride + column));
                continue;
            }
            const td_vi even = td_to_bits(td_load(from + 2 * step * stride + column));
            const td_vi odd = td_to_bits(td_load(from + (2 * step + 1) * stride + column));
            td_store(to, td_from_bits(((even >> 16) & 0xFFFF) | odd));
        }
    return to;
}

static const float *pack_vector(float **to, const float *from, int stride)
{
    if (!from)
        return NULL;
    float *start = memcpy(*to, from, (size_t)stride * sizeof *from);
    *to += stride;
    return start;
}

static void pack(const td_stage *stage, void *memory)
{
    packed_stage *packed = memory;
    *packed = (packed_stage){.stage = *stage};
    float *to = (float *)(packed + 1);
    for (int i = 0; i < stage->layer_count; i++) {
        td_layer *layer = &packed->stage.layers[i];
        const int stride = TD_PADDED(layer->width);
        packed->widest = TD_MAX(packed->widest, stride);
        packed->blocks += TD_CEIL_DIV(stride, PANEL) * (TILE_ROWS / BLOCK_ROWS);
        layer->bias = pack_vector(&to, layer->bias, stride);
        layer->scale = pack_vector(&to, layer->scale, stride);
        layer->shift = pack_vector(&to, layer->shift, stride);
        layer->weight = to;
        for (int column = 0; column < stride; column += PANEL) {
            const float *from = stage->layers[i].weight + column;
            for (int term = 0; term < (i == 0 ? stage->term_count : 1); term++) {
                const int width = i == 0 ? stage->terms[term].width : stage->layers[i - 1].width;
                to = pack_stretch(to, from, stride, width, TD_MIN(PANEL, stride - column),
                                  uses_pairs(stage->precision));
                from += (int64_t)TD_PADDED(width) * stride;
            }
        }
    }
}

static size_t workspace_bytes(const void *memory)
{
    const packed_stage *packed = memory;
    return sizeof(float) * TILE_ROWS * (size_t)(2 * packed->widest + packed->stage.layers[0].depth);
}

/* Multiplies one block, which is `vectors` wide, adds its bias and node parts, and stores its sums. */
TD_INLINE void multiply_block(tile *t, const td_layer *layer, const float *weights, int row, int column,
                              int vectors, bool pairs)
{
    const int64_t stride = TD_PADDED(layer->width);
    td_vf sums[BLOCK_ROWS][PANEL_VECTORS];
#pragma GCC unroll 8
    for (int r = 0; r < BLOCK_ROWS; r++)
#pragma GCC unroll 2
        for (int64_t v = 0; v < vectors; v++)
            sums[r][v] = td_load(layer->bias + column + v * TD_ELEMENTS);

    for (int i = 0; i < t->operand_count; i++) {
        const operand in = t->operands[i];
        const float *inputs = in.rows + row * in.stride;
        for (int step = 0; step < in.steps; step++, inputs++, weights += (int64_t)vectors * TD_ELEMENTS)
#pragma GCC unroll 8
            for (int r = 0; r < BLOCK_ROWS; r++)
#pragma GCC unroll 2
                for (int64_t v = 0; v < vectors; v++)
                    sums[r][v] = multiply_add(td_splat(inputs[r * in.stride]),
                                              td_load(weights + v * TD_ELEMENTS), sums[r][v], pairs);
    }

#pragma GCC unroll 8
    for (int r = 0; r < BLOCK_ROWS; r++) {
        td_vf squares = column ? t->squares[row + r] : td_splat(0);
#pragma GCC unroll 2
        for (int64_t v = 0; v < vectors; v++) {
            const int64_t at = column + v * TD_ELEMENTS;
            if (t->parts)
                sums[r][v] += td_load(t->parts[row + r][0] + at) + td_load(t->parts[row + r][1] + at);
            squares = td_fma(sums[r][v], sums[r][v], squares);
            td_store(t->sums + (row + r) * stride + at, sums[r][v]);
        }
        t->squares[row + r] = squares;
    }
}

TD_INLINE void multiply_tile(tile *t, const td_layer *layer, bool pairs)
{
    const int stride = TD_PADDED(layer->width);
    int64_t steps = 0;
    for (int i = 0; i < t->operand_count; i++)
        steps += t->operands[i].steps;
    for (int column = 0; column < stride; column += PANEL)
        for (int row = 0; row < TILE_ROWS; row += BLOCK_ROWS) {
            td_look_ahead(&t->ahead);
            if (stride - column >= PANEL)
                multiply_block(t, layer, layer->weight + steps * column, row, column, PANEL_VECTORS, pairs);
            else
                multiply_block(t, layer, layer->weight + steps * column, row, column, 1, pairs);
        }
}

/* The sums of neighbouring elements: those of `a`, then those of `b`. */
TD_INLINE td_vf add_neighbours(td_vf a, td_vf b)
{
#define EVEN(n) (2 * (n))
#define ODD(n) (2 * (n) + 1)
#ifdef __clang__
    return __builtin_shufflevector(a, b, TD_ELEMENT_NUMBERS(EVEN)) +
           __builtin_shufflevector(a, b, TD_ELEMENT_NUMBERS(ODD));
#else
    return __builtin_shuffle(a, b, (td_vi){TD_ELEMENT_NUMBERS(EVEN)}) +
           __builtin_shuffle(a, b, (td_vi){TD_ELEMENT_NUMBERS(ODD)});
#endif
}

/* Reduces TD_ELEMENTS rows at once, so that one square root and one division serve them all. */
TD_INLINE void find_norm_factors(tile *t, const td_layer *layer)
{
    for (int row = 0; row < TILE_ROWS; row += TD_ELEMENTS) {
        if (!layer->normalise) {
            td_store(t->factors + row, td_splat(1));
            continue;
        }
        td_vf partial[TD_ELEMENTS];
#pragma GCC unroll 16
        for (int i = 0; i < TD_ELEMENTS; i++)
            partial[i] = t->squares[row + i];
#pragma GCC unroll 4
        for (int left = TD_ELEMENTS / 2; left > 0; left /= 2)
#pragma GCC unroll 8
            for (int64_t i = 0; i < left; i++)
                partial[i] = add_neighbours(partial[2 * i], partial[2 * i + 1]);
        td_store(t->factors + row, td_norm_factor(partial[0], layer->width));
    }
}

TD_INLINE void finish_rows(const tile *t, const td_layer *layer, td_activation activation, bool affine,
                           td_precision precision, float *to, int rows)
{
    const int stride = TD_PADDED(layer->width);
    const float *sums = t->sums, *scale = layer->scale, *shift = layer->shift;
    for (int row = 0; row < rows; row++, sums += stride, to += stride) {
        const td_vf factor = td_splat(t->factors[row]);
        for (int column = 0; column < stride; column += TD_ELEMENTS) {
            td_vf value = td_load(sums + column) * factor;
            if (affine)
                value = td_fma(value, td_load(scale + column), td_load(shift + column));
            store_operand(to, column, td_activate(activation, value), precision);
        }
    }
}

/* The usual layers get loops with no branch inside. */
TD_INLINE void finish_layer(const tile *t, const td_layer *layer, td_precision precision, float *to, int rows)
{
    if (!layer->scale && layer->activation == TD_RELU)
        finish_rows(t, layer, TD_RELU, false, precision, to, rows);
    else if (!layer->scale && layer->activation == TD_IDENTITY)
        finish_rows(t, layer, TD_IDENTITY, false, precision, to, rows);
    else
        finish_rows(t, layer, layer->activation, layer->scale != NULL, precision, to, rows);
}

TD_INLINE void build_term(const tile *t, td_term term, td_term_op op, int index, td_precision precision,
                          float *to)
{
    const float *input = t->args->inputs[index], *weights = t->args->edge_weights[index];
    const int stride = TD_PADDED(term.width);
    const td_graph graph = t->args->graph;
    term.op = op;
    for (int64_t row = 0; row < t->rows; row++)
        for (int column = 0; column < stride; column += TD_ELEMENTS)
            store_operand(to + row * stride, column,
                          td_term_columns(term, input, weights, &graph, t->first_row + row, column),
                          precision);
}

/* Out of line, so that the rarer terms take no registers from the usual ones. */
static __attribute__((noinline)) void build_any_term(const tile *t, td_term term, int index,
                                                     td_precision precision, float *to)
{
    if (term.op == TD_TERM_WEIGHTED)
        build_term(t, term, TD_TERM_WEIGHTED, index, precision, to);
    else
        build_term(t, term, term.op, index, precision, to);
}

/* Builds the first layer's input in `space`. A whole tile of an FP32 value is read where it lies. */
TD_INLINE void gather_operands(tile *t, const td_stage *stage, td_precision precision, float *space)
{
    t->operand_count = stage->term_count;
    for (int i = 0; i < stage->term_count; i++) {
        const td_term term = stage->terms[i];
        const int64_t stride = TD_PADDED(term.width);
        t->operands[i] = (operand){space, stride, steps_for(term.width, uses_pairs(precision))};
        if (term.op == TD_TERM_VALUE && precision == TD_PRECISION_FP32 && t->rows == TILE_ROWS)
            t->operands[i].rows = t->args->inputs[i] + t->first_row * stride;
        else if (term.op == TD_TERM_VALUE)
            build_term(t, term, TD_TERM_VALUE, i, precision, space);
        else if (term.op == TD_TERM_SUM)
            build_term(t, term, TD_TERM_SUM, i, precision, space);
        else
            build_any_term(t, term, i, precision, space);
        if (t->rows < TILE_ROWS)
            memset(space + t->rows * stride, 0, sizeof(float) * (size_t)((TILE_ROWS - t->rows) * stride));
        space += TILE_ROWS * stride;
    }
}

static void add_residual(const tile *t, int64_t stride)
{
    const float *residual = t->args->residual;
    float *output = t->args->output;
    for (int64_t at = t->first_row * stride; at < (t->first_row + t->rows) * stride; at += TD_ELEMENTS)
        td_store(output + at, td_load(output + at) + td_load(residual + at));
}

TD_INLINE void run_tile(tile *t, const packed_stage *packed, td_precision precision, float *workspace)
{
    const td_stage *stage = &packed->stage;
    const td_stage_args *args = t->args;
    float *hidden = workspace + (int64_t)TILE_ROWS * packed->widest;
    t->sums = workspace;
    gather_operands(t, stage, precision, hidden + (int64_t)TILE_ROWS * packed->widest);

    const float *parts[TILE_ROWS][2];
    t->parts = args->source_part ? parts : NULL;
    for (int row = 0; t->parts && row < TILE_ROWS; row++) {
        const int64_t edge = t->first_row + TD_MIN(row, t->rows - 1),
                      stride = TD_PADDED(stage->layers[0].width);
        parts[row][0] = args->source_part + args->graph.source[edge] * stride;
        parts[row][1] = args->target_part + args->graph.target[edge] * stride;
    }

    for (int i = 0; i < stage->layer_count; i++) {
        const td_layer *layer = &stage->layers[i];
        const int64_t stride = TD_PADDED(layer->width);
        multiply_tile(t, layer, uses_pairs(precision));
        find_norm_factors(t, layer);
        if (i == stage->layer_count - 1)
            finish_layer(t, layer, TD_PRECISION_FP32, args->output + t->first_row * stride, t->rows);
        else
            finish_layer(t, layer, precision, hidden, TILE_ROWS);
        t->operands[0] = (operand){hidden, stride, steps_for(layer->width, uses_pairs(precision))};
        t->operand_count = 1;
        t->parts = NULL;
    }
    if (args->residual)
        add_residual(t, TD_PADDED(stage->layers[stage->layer_count - 1].width));
}

static void run(const void *context, int64_t begin, int64_t end, int worker)
{
    const td_cpu_stage_call *call = context;
    const packed_stage *packed = call->packed;
    float *workspace = (float *)((char *)call->workspace + (size_t)worker * workspace_bytes(packed));
    tile t;
    t.args = call->args;
    for (t.first_row = begin; t.first_row < end; t.first_row += TILE_ROWS) {
        t.rows = (int)TD_MIN(TILE_ROWS, end - t.first_row);
        const int64_t next_tile = t.first_row + TILE_ROWS;
        t.ahead = (td_lookahead){&packed->stage, call->args, next_tile, TD_MIN(next_tile + TILE_ROWS, end),
                                 TD_CEIL_DIV(TILE_ROWS, packed->blocks)};
        if (packed->stage.precision == TD_PRECISION_FP32)
            run_tile(&t, packed, TD_PRECISION_FP32, workspace);
        else if (packed->stage.precision == TD_PRECISION_BF16)
            run_tile(&t, packed, TD_PRECISION_BF16, workspace);
        else
            run_tile(&t, packed, TD_PRECISION_FP16, workspace);
    }
}

const td_cpu_stage_kernels TD_FOR_ISA(td_cpu_stage) = {packed_bytes, pack, workspace_bytes, run,
                                                       (int64_t)16 * TILE_ROWS};
