/* Queries about servers and their models: metadata, names and readiness. */
#include <stdlib.h>

#include "client/library/handles.h"
#include "client/library/trackd.h"
#include "proto/wire.h"

struct trackd_metadata {
    td_heap heap;
    td_model_info decoded;
    td_public_tensors inputs, outputs;
};

/* With no model, the request is the empty message that the server's own methods take. */
static td_code write_name(const void *model, td_buffer *body, td_error *error)
{
    Inference__ModelName message = INFERENCE__MODEL_NAME__INIT;
    message.name = td_wire_bytes(model);
    return td_wire_pack(&message.base, body, error);
}

static td_code ask(trackd_client *client, const char *method, const char *model, int timeout_ms,
                   td_response_reader *read, void *result, td_error *error)
{
    return td_loop_call(&client->loop, &(td_call_spec){method, read, result, timeout_ms}, write_name, model,
                        error);
}

static td_code read_metadata(td_call *call, td_error *error)
{
    trackd_metadata *metadata = call->spec.result;
    td_model_info *info = &metadata->decoded;
    metadata->heap = TD_EMPTY_HEAP;
    TD_TRY(td_model_info_decode(&call->response, &metadata->heap, info, error));
    TD_TRY(td_export_tensors(info->inputs, info->input_count, &metadata->heap, &metadata->inputs, error));
    return td_export_tensors(info->outputs, info->output_count, &metadata->heap, &metadata->outputs, error);
}

trackd_status trackd_model_metadata(trackd_client *client, const char *model, int timeout_ms,
                                    trackd_metadata **metadata, trackd_error *error)
{
    td_error failure;
    *metadata = calloc(1, sizeof **metadata);
    td_code code = *metadata
                       ? ask(client, "ModelMetadata", model, timeout_ms, read_metadata, *metadata, &failure)
                       : td_fail_memory(&failure);
    if (code == TD_OK)
        code = td_check_model_name(model, (*metadata)->decoded.name, &failure);
    if (code != TD_OK) {
        trackd_metadata_free(*metadata);
        *metadata = NULL;
    }
    return td_report(code, &failure, error);
}

void trackd_metadata_free(trackd_metadata *metadata)
{
    if (metadata)
        td_heap_free(&metadata->heap);
    free(metadata);
}

const char *trackd_metadata_kind(const trackd_metadata *metadata)
{
    return metadata->decoded.kind;
}

const char *trackd_metadata_text(const trackd_metadata *metadata, const char *name)
{
    for (size_t i = 0; i < metadata->decoded.property_count; i++)
        if (strcmp(metadata->decoded.properties[i].name, name) == 0)
            return metadata->decoded.properties[i].text;
    return NULL;
}

const trackd_tensor *trackd_metadata_inputs(const trackd_metadata *metadata, size_t *count)
{
    *count = metadata->inputs.count;
    return metadata->inputs.items;
}

const trackd_tensor *trackd_metadata_outputs(const trackd_metadata *metadata, size_t *count)
{
    *count = metadata->outputs.count;
    return metadata->outputs.items;
}

static td_code copy_names(const td_buffer *body, td_heap *heap, char ***names, td_error *error)
{
    const Inference__Index *index = td_wire_unpack(&inference__index__descriptor, body, heap, error);
    if (!index)
        return error->code;
    *names = calloc(index->n_models + 1, sizeof **names);
    if (!*names)
        return td_fail_memory(error);
    for (size_t i = 0; i < index->n_models; i++) {
        const char *name = NULL;
        TD_TRY(td_wire_text(heap, index->models[i]->name, "a model's name", &name, error));
        (*names)[i] = strdup(name);
        if (!(*names)[i])
            return td_fail_memory(error);
    }
    return TD_OK;
}

static td_code read_names(td_call *call, td_error *error)
{
    td_heap heap = TD_EMPTY_HEAP;
    const td_code code = copy_names(&call->response, &heap, call->spec.result, error);
    td_heap_free(&heap);
    return code;
}

trackd_status trackd_model_names(trackd_client *client, int timeout_ms, char ***names, trackd_error *error)
{
    td_error failure;
    *names = NULL;
    const td_code code = ask(client, "RepositoryIndex", NULL, timeout_ms, read_names, names, &failure);
    if (code != TD_OK) {
        trackd_names_free(*names);
        *names = NULL;
    }
    return td_report(code, &failure, error);
}

void trackd_names_free(char **names)
{
    for (size_t i = 0; names && names[i]; i++)
        free(names[i]);
    free(names);
}

static td_code read_flag(td_call *call, td_error *error)
{
    td_heap heap = TD_EMPTY_HEAP;
    const Inference__Flag *flag = td_wire_unpack(&inference__flag__descriptor, &call->response, &heap, error);
    td_code code = flag ? TD_OK : error->code;
    if (flag && !flag->value)
        code = td_fail(error, TD_UNAVAILABLE, "it is not taking events");
    td_heap_free(&heap);
    return code;
}

static trackd_status probe(trackd_client *client, const char *method, const char *model, int timeout_ms,
                           trackd_error *error)
{
    td_error failure;
    return td_report(ask(client, method, model, timeout_ms, read_flag, NULL, &failure), &failure, error);
}

trackd_status trackd_server_live(trackd_client *client, int timeout_ms, trackd_error *error)
{
    return probe(client, "ServerLive", NULL, timeout_ms, error);
}

trackd_status trackd_server_ready(trackd_client *client, int timeout_ms, trackd_error *error)
{
    return probe(client, "ServerReady", NULL, timeout_ms, error);
}

trackd_status trackd_model_ready(trackd_client *client, const char *model, int timeout_ms,
                                 trackd_error *error)
{
    return probe(client, "ModelReady", model, timeout_ms, error);
}
