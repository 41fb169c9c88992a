#include "config.h"

#include "server/http/extensions.h"

#include "server/json.h"

/* Points `pointer` at a new message with its defaults, or returns from the calling function. */
#define NEW_MESSAGE(heap, pointer, type, error)                                                              \
    do {                                                                                                     \
        TD_HEAP_TRY(heap, pointer, 1, error);                                                                \
        inference__##type##__init(pointer);                                                                  \
    } while (0)

#define DESCRIBE(entry, tensor)                                                                              \
    do {                                                                                                     \
        (entry)->name = (char *)(tensor).name;                                                               \
        (entry)->data_type = (Inference__DataType)(tensor).dtype;                                            \
        (entry)->dims = (int64_t *)(tensor).shape;                                                           \
        (entry)->n_dims = (size_t)(tensor).rank;                                                             \
    } while (0)

static td_code describe_tensors(td_call *call, Inference__Config *config, td_error *error)
{
    td_model_info info;
    TD_TRY(td_call_model_info(call, &info, error));
    TD_HEAP_TRY(&call->heap, config->input, info.input_count, error);
    TD_HEAP_TRY(&call->heap, config->output, info.output_count, error);
    for (size_t i = 0; i < info.input_count; config->n_input = ++i) {
        NEW_MESSAGE(&call->heap, config->input[i], config_input, error);
        DESCRIBE(config->input[i], info.inputs[i]);
        config->input[i]->optional = call->model->interface.inputs[i].optional;
    }
    for (size_t i = 0; i < info.output_count; config->n_output = ++i) {
        NEW_MESSAGE(&call->heap, config->output[i], config_output, error);
        DESCRIBE(config->output[i], info.outputs[i]);
    }
    return TD_OK;
}

static td_code describe_hash(td_call *call, Inference__Config *config, td_error *error)
{
    static const char *const keys[] = {TD_HASH_KEY, TD_UNVERSIONED_HASH_KEY};
    struct {
        Inference__Agents list;
        Inference__Agent agent, *agents[1];
        Inference__TextEntry entry[TD_COUNT(keys)], *entries[TD_COUNT(keys)];
    } *parts = NULL;
    TD_HEAP_TRY(&call->heap, parts, 1, error);
    inference__agents__init(config->model_repository_agents = &parts->list);
    inference__agent__init(parts->agents[0] = &parts->agent);
    parts->list.agents = parts->agents;
    parts->agent.parameters = parts->entries;
    parts->list.n_agents = 1;
    parts->agent.n_parameters = TD_COUNT(keys);
    parts->agent.name = TD_HASH_AGENT;
    for (size_t i = 0; i < TD_COUNT(keys); i++) {
        inference__text_entry__init(parts->entries[i] = &parts->entry[i]);
        parts->entry[i].key = (char *)keys[i];
        parts->entry[i].value = (char *)call->model->hash;
    }
    return TD_OK;
}

/* max_batch_size stays 0, which tells clients that a request is one event, with no dimension for a batch. */
td_code td_triton_config(td_call *call, Inference__ConfigReply *reply, td_error *error)
{
    inference__config_reply__init(reply);
    NEW_MESSAGE(&call->heap, reply->config, config, error);
    reply->config->name = call->model->name;
    reply->config->platform = (char *)call->model->kind_name;
    reply->config->backend = PACKAGE_NAME;
    TD_TRY(describe_tensors(call, reply->config, error));
    return describe_hash(call, reply->config, error);
}

static Inference__Duration *duration(Inference__Duration *message, td_total total)
{
    inference__duration__init(message);
    message->count = total.count;
    message->ns = total.us * TD_NS_PER_US;
    return message;
}

/* Copies to and from a device overlap its kernels, so all of a batch's time counts as compute_infer. */
static td_code describe_requests(const td_model_counts *counts, td_heap *heap, Inference__Statistics *model,
                                 td_error *error)
{
    Inference__Duration *room = NULL;
    TD_HEAP_TRY(heap, room, 7, error);
    NEW_MESSAGE(heap, model->inference_stats, request_statistics, error);
    Inference__RequestStatistics *requests = model->inference_stats;
    requests->success = duration(room++, counts->request.total);
    requests->fail = duration(room++, counts->failed);
    requests->queue = duration(room++, counts->queue.total);
    requests->compute_infer = duration(room++, counts->compute.total);
    requests->compute_input = duration(room++, counts->input);
    requests->compute_output = duration(room++, counts->output);
    requests->cache_hit = requests->cache_miss = duration(room, (td_total){0});
    return TD_OK;
}

static td_code describe_batches(const td_model_counts *counts, td_heap *heap, Inference__Statistics *model,
                                td_error *error)
{
    size_t sizes = 0;
    for (size_t size = 1; size <= TD_MAX_BATCH_EVENTS; size++)
        sizes += counts->batches[size].count > 0;
    struct {
        Inference__BatchStatistics batch;
        Inference__Duration compute, copy;
    } *next = NULL;
    TD_HEAP_TRY(heap, next, sizes, error);
    TD_HEAP_TRY(heap, model->batch_stats, sizes, error);
    for (size_t size = 1; size <= TD_MAX_BATCH_EVENTS; size++) {
        const td_total total = counts->batches[size];
        if (total.count == 0)
            continue;
        inference__batch_statistics__init(&next->batch);
        next->batch.batch_size = size;
        next->batch.compute_infer = duration(&next->compute, total);
        next->batch.compute_input = next->batch.compute_output =
            duration(&next->copy, (td_total){total.count});
        model->batch_stats[model->n_batch_stats++] = &next++->batch;
    }
    return TD_OK;
}

td_code td_triton_statistics(td_call *call, Inference__StatisticsReply *reply, td_error *error)
{
    inference__statistics_reply__init(reply);
    reply->n_model_stats = call->model ? 1 : call->catalog->model_count;
    TD_HEAP_TRY(&call->heap, reply->model_stats, reply->n_model_stats, error);
    for (size_t i = 0; i < reply->n_model_stats; i++) {
        NEW_MESSAGE(&call->heap, reply->model_stats[i], statistics, error);
        Inference__Statistics *model = reply->model_stats[i];
        model->name = call->model ? call->model->name : call->catalog->models[i]->name;
        model->version = TD_MODEL_VERSION;
        td_model_counts counts;
        td_metrics_read(call->service->metrics, model->name, &counts);
        model->last_inference = (uint64_t)counts.last_request_ms;
        model->inference_count = counts.by_code[TD_OK];
        model->execution_count = td_batches_up_to(&counts, TD_MAX_BATCH_EVENTS).count;
        TD_TRY(describe_requests(&counts, &call->heap, model, error));
        TD_TRY(describe_batches(&counts, &call->heap, model, error));
    }
    return TD_OK;
}

/* Converts element `index` of an array of the field's type. It knows only the types that the configuration
 * and the statistics use. */
static json_t *element_json(const ProtobufCFieldDescriptor *field, const void *array, size_t index)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return td_message_json(((ProtobufCMessage *const *)array)[index]);
    case PROTOBUF_C_TYPE_STRING:
        return json_string(((char *const *)array)[index]);
    case PROTOBUF_C_TYPE_ENUM:
        return json_string(
            protobuf_c_enum_descriptor_get_value(field->descriptor, ((const int *)array)[index])->name);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(((const protobuf_c_boolean *)array)[index]);
    case PROTOBUF_C_TYPE_INT32:
        return json_integer(((const int32_t *)array)[index]);
    default:
        return json_integer(((const int64_t *)array)[index]);
    }
}

static json_t *field_json(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const void *member = (const char *)message + field->offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return element_json(field, member, 0);
    const void *array = *(const void *const *)member;
    const size_t count = *(const size_t *)((const char *)message + field->quantifier_offset);
    const bool is_map = field->descriptor == &inference__text_entry__descriptor;
    json_t *all = is_map ? json_object() : json_array();
    for (size_t i = 0; i < count; i++) {
        const Inference__TextEntry *entry = is_map ? ((Inference__TextEntry *const *)array)[i] : NULL;
        all = entry ? td_json_with_member(all, entry->key, json_string(entry->value))
                    : td_json_with_item(all, element_json(field, array, i));
    }
    return all;
}

json_t *td_message_json(const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    json_t *object = json_object();
    for (unsigned i = 0; i < type->n_fields; i++)
        object = td_json_with_member(object, type->fields[i].name, field_json(message, &type->fields[i]));
    return object;
}
