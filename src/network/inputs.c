#include "src/network/inputs.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    td_term_op op;
    td_side side;
    td_input_place place;
} function;

#define REDUCTION(name, op)                                                                                  \
    {name "_in", op, TD_INCOMING, TD_AT_ROW}, {name "_out", op, TD_OUTGOING, TD_AT_ROW},                     \
    {                                                                                                        \
        name "_both", op, TD_BOTH_SIDES, TD_AT_ROW                                                           \
    }

static const function functions[] = {
    {"source", TD_TERM_VALUE, .place = TD_AT_SOURCE},
    {"target", TD_TERM_VALUE, .place = TD_AT_TARGET},
    {"product", TD_TERM_PRODUCT, .place = TD_AT_ROW},
    {"abs_diff", TD_TERM_ABS_DIFF, .place = TD_AT_ROW},
    {"ratio", TD_TERM_RATIO, .place = TD_AT_ROW},
    REDUCTION("sum", TD_TERM_SUM),
    REDUCTION("mean", TD_TERM_MEAN),
    REDUCTION("max", TD_TERM_MAX),
    REDUCTION("min", TD_TERM_MIN),
    REDUCTION("std", TD_TERM_STD),
    REDUCTION("weighted", TD_TERM_WEIGHTED),
};

/* Splits "x, w" into the name of a value, left in `arguments`, and the value that weighs it. */
static td_code take_weights(char *arguments, json_t *names, const td_value *values, int *weights,
                            td_error *error)
{
    char *comma = strchr(arguments, ',');
    json_t *index = comma ? json_object_get(names, comma + 1 + strspn(comma + 1, " ")) : NULL;
    *weights = (int)json_integer_value(index);
    if (!index || values[*weights].domain != TD_EDGES || values[*weights].width != 1)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "its second argument must name an earlier stage that gives one value for each edge");
    *comma = '\0';
    return TD_OK;
}

/* Parses one input. It also sets `*domain` to that of a stage which could take it. */
static td_code read_input(const char *text, json_t *names, const td_value *values, td_stage_input *input,
                          td_domain *domain, td_error *error)
{
    char function_name[16], argument[101];
    int end = 0;
    const bool is_call =
        sscanf(text, "%15[^(](%100[^)])%n", function_name, argument, &end) == 2 && end > 0 && !text[end];
    const function *called = functions;
    while (is_call && called < functions + TD_COUNT(functions) && strcmp(called->name, function_name) != 0)
        called++;
    if (called == functions + TD_COUNT(functions))
        return td_fail(error, TD_INVALID_ARGUMENT, "there is no function '%s'", function_name);
    int weights = TD_NO_VALUE;
    if (called->op == TD_TERM_WEIGHTED)
        TD_TRY(take_weights(argument, names, values, &weights, error));
    json_t *index = json_object_get(names, is_call ? argument : text);
    if (!index)
        return td_fail(error, TD_INVALID_ARGUMENT, "names no earlier stage or feature");
    const td_value *value = &values[json_integer_value(index)];
    *input = (td_stage_input){(int)json_integer_value(index), {.width = value->width}, TD_AT_ROW, weights};
    *domain = value->domain;
    if (!is_call)
        return TD_OK;

    *domain = called->op >= TD_TERM_SUM ? TD_NODES : TD_EDGES;
    const bool takes_edges = *domain == TD_NODES && called->op != TD_TERM_WEIGHTED;
    if (takes_edges != (value->domain == TD_EDGES))
        return td_fail(error, TD_INVALID_ARGUMENT, "'%s' needs a value on %s", function_name,
                       takes_edges ? "edges" : "nodes");
    input->term.op = called->op;
    input->term.side = called->side;
    input->place = called->place;
    return TD_OK;
}

td_code td_stage_inputs_read(json_t *list, json_t *names, const td_value *values, td_stage_inputs *inputs,
                             td_error *error)
{
    if (json_array_size(list) < 1 || json_array_size(list) > TD_MAX_TERMS)
        return td_fail(error, TD_INVALID_ARGUMENT, "'inputs' must have 1 to %d entries", TD_MAX_TERMS);
    *inputs = (td_stage_inputs){.count = (int)json_array_size(list)};
    for (int i = 0; i < inputs->count; i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            return td_fail(error, TD_INVALID_ARGUMENT, "'inputs' must be a list of strings");
        td_domain domain = TD_NODES;
        if (read_input(text, names, values, &inputs->list[i], &domain, error) != TD_OK)
            return td_error_context(error, "input '%.100s'", text);
        if (i > 0 && domain != inputs->domain)
            return td_fail(error, TD_INVALID_ARGUMENT, "input '%.100s' mixes rows of nodes and of edges",
                           text);
        inputs->domain = domain;
        inputs->width += inputs->list[i].term.width;
    }
    return TD_OK;
}
