#include <inttypes.h>

#include "client/trackctl/base/progress.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/files/suffixes.h"
#include "common/command_line.h"
#include "config.h"
#include "proto/codec.h"
#include "src/core/model.h"

enum { MODELS = 256 };

typedef struct {
    const char *models, *model, *output;
} pbtxt_options;

static const struct argp_option option_table[] = {
    {"models", MODELS, "DIR", 0, "the folder that the daemon serves (default: the installed models)"},
    {"output", 'o', "FILE", 0, "where to write (default: standard output)"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    pbtxt_options *options = state->input;
    if (key == MODELS)
        options->models = text;
    else if (key == 'o')
        options->output = text;
    else if (key == ARGP_KEY_ARG && state->arg_num == 0)
        options->model = text;
    else if (key == ARGP_KEY_NO_ARGS)
        td_usage_error(state, "name a model");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void write_name(FILE *out, const char *name)
{
    fputs("name: \"", out);
    for (const uint8_t *at = (const uint8_t *)name; *at; at++)
        fprintf(out, *at < ' ' || *at == '"' || *at == '\\' ? "\\%03o" : "%c", *at);
    fputc('"', out);
}

static void write_tensors(FILE *out, const char *field, const td_tensor_spec *specs, size_t count)
{
    for (const td_tensor_spec *spec = specs; spec < specs + count; spec++) {
        fprintf(out, "%s { ", field);
        write_name(out, spec->name);
        fprintf(out, " data_type: TYPE_%s dims: [", td_dtype_name(spec->dtype));
        for (int axis = 0; axis < spec->rank; axis++)
            fprintf(out, "%s%" PRId64, axis ? ", " : "", TD_MAX(spec->shape[axis], -1));
        fprintf(out, "]%s }\n", spec->optional ? " optional: true" : "");
    }
}

static td_code write_config(const td_model *model, const char *path, output_file *file, td_error *error)
{
    TD_TRY(output_open(file, path, error));
    TD_TRY(check_suffix(path, ".pbtxt", error));
    FILE *out = file->stream;
    write_name(out, model->name);
    fprintf(out, "\nplatform: \"%s\"\nbackend: \"" PACKAGE_NAME "\"\n", model->kind_name);
    fputs("# A request is one event. The daemon does its own batching.\nmax_batch_size: 0\n", out);
    write_tensors(out, "input", model->interface.inputs, model->interface.input_count);
    write_tensors(out, "output", model->interface.outputs, model->interface.output_count);
    fprintf(out,
            "# SONIC refuses a server whose model has another hash.\n"
            "model_repository_agents {\n"
            "  agents {\n"
            "    name: \"" TD_HASH_AGENT "\"\n"
            "    parameters { key: \"" TD_HASH_KEY "\" value: \"%s\" }\n"
            "    parameters { key: \"" TD_UNVERSIONED_HASH_KEY "\" value: \"%s\" }\n"
            "  }\n"
            "}\n",
            model->hash, model->hash);
    return output_commit(file, error);
}

int pbtxt_command(int argc, char **argv)
{
    static const char help[] = "Writes a model's config.pbtxt, of which CMS's SONIC wants a local copy.";
    pbtxt_options options = {TD_DEFAULT_MODELS};
    td_command_line_parse(&(struct argp){option_table, parse_option, "MODEL", help}, argc, argv, 0, &options);

    td_model *model = NULL;
    output_file file = {0};
    td_error error;
    td_code code = td_model_load(options.models, options.model, &model, &error);
    if (code == TD_OK)
        code = write_config(model, options.output, &file, &error);
    output_discard(&file);
    td_model_free(model);
    return report(code, &error);
}
