/* The arguments of the fixed-point kernels in fixed.h. docs/reference/networks.md defines their
 * arithmetic. */
#ifndef TD_KERNELS_NETWORK_FIXED_ARGS_H
#define TD_KERNELS_NETWORK_FIXED_ARGS_H

#include "kernels/network/args.h"

/* With at most 24 bits, a word is exact as a float, and the sums of the widest layer fit in 64 bits. */
enum { TD_MAX_WORD_BITS = 24 };
enum { TD_TABLE_REACH = 8 };   /* an activation's table spans the inputs from minus this to plus this */
enum { TD_FIXED_COLUMNS = 8 }; /* outputs that are summed together; it must divide every padded width */
enum { TD_FIRST_TABLED = TD_ELU, TD_TABLES = TD_TANH - TD_FIRST_TABLED + 1 };

/* A "word" is a signed integer w of word_bits bits, which stands for w / 2^fraction_bits. */
typedef struct {
    int word_bits, fraction_bits, table_bits;
    const int32_t *tables; /* [TD_TABLES][1 << table_bits], by activation */
} td_fixed_format;

/* A td_layer whose numbers are words. Its weights have no rows of padding. */
typedef struct {
    int depth, width;
    const int32_t *weight, *bias, *scale, *shift;
    bool normalise; /* applies all of LayerNorm; the mean is not folded into the weights */
    td_activation activation;
} td_fixed_layer;

/* An item is a row, counted from `first_row`. Between stages, words are stored as the floats that they stand
 * for. */
typedef struct {
    td_fixed_format format;
    int term_count, layer_count;
    td_term terms[TD_MAX_TERMS];
    td_fixed_layer layers[TD_MAX_STAGE_LAYERS];
    td_stage_args arrays;
    int64_t first_row;
    int room;           /* the most words that a layer takes or gives */
    int32_t *workspace; /* [items][2][room] */
} td_fixed_stage_args;

typedef struct {
    td_fixed_format format;
    td_score_args arrays;
} td_fixed_score_args;

#endif
