#include "proto/codec.h"

#include "proto/tensors.h"

static td_code encode_parameters(const td_parameter *parameters, size_t count, td_heap *heap,
                                 Inference__Parameter ***entries, td_error *error)
{
    struct {
        Inference__Parameter entry;
        Inference__Value value;
    } *items = NULL;
    TD_HEAP_TRY(heap, items, count, error);
    TD_HEAP_TRY(heap, *entries, count, error);
    for (size_t i = 0; i < count; i++) {
        const td_parameter *parameter = &parameters[i];
        Inference__Value *value = &items[i].value;
        inference__value__init(value);
        value->choice_case =
            parameter->text ? INFERENCE__VALUE__CHOICE_TEXT : INFERENCE__VALUE__CHOICE_INTEGER;
        if (parameter->text)
            value->text = td_wire_bytes(parameter->text);
        else
            value->integer = parameter->number;
        inference__parameter__init(&items[i].entry);
        items[i].entry.key = td_wire_bytes(parameter->name);
        items[i].entry.value = value;
        (*entries)[i] = &items[i].entry;
    }
    return TD_OK;
}

td_code td_request_encode(const td_infer_request *request, td_heap *heap, td_buffer *out, td_error *error)
{
    td_wire_tensors inputs;
    TD_TRY(td_tensors_encode(request->inputs, request->input_count, TD_WITH_DATA, heap, &inputs, error));
    Inference__InferRequest message = INFERENCE__INFER_REQUEST__INIT;
    td_parameter parameters[2];
    if (request->priority)
        parameters[message.n_parameters++] = (td_parameter){"priority", .number = request->priority};
    if (request->model_hash)
        parameters[message.n_parameters++] = (td_parameter){"model_hash", request->model_hash};
    TD_TRY(encode_parameters(parameters, message.n_parameters, heap, &message.parameters, error));
    message.model_name = td_wire_bytes(request->model);
    message.model_version = td_wire_bytes(request->version);
    message.id = td_wire_bytes(request->id);
    message.inputs = inputs.items;
    message.raw_input_contents = inputs.raw;
    message.n_inputs = message.n_raw_input_contents = inputs.count;
    return td_wire_pack(&message.base, out, error);
}

static bool read_integer(const Inference__Value *value, int64_t *number)
{
    if (value && value->choice_case == INFERENCE__VALUE__CHOICE_INTEGER)
        *number = value->integer;
    else if (value && value->choice_case == INFERENCE__VALUE__CHOICE_NATURAL)
        *number = (int64_t)TD_MIN(value->natural, (uint64_t)INT64_MAX);
    else
        return false;
    return true;
}

td_code td_request_set_parameter(td_infer_request *request, const td_parameter *parameter, td_error *error)
{
    if (strcmp(parameter->name, "model_hash") == 0) {
        request->model_hash = parameter->text;
        return parameter->text
                   ? TD_OK
                   : td_fail(error, TD_INVALID_ARGUMENT, "the parameter 'model_hash' must be a string");
    }
    const bool is_timeout = strcmp(parameter->name, "timeout") == 0;
    if (!is_timeout && strcmp(parameter->name, "priority") != 0)
        return TD_OK;
    if (parameter->text || parameter->number < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the parameter '%s' must be a whole number%s",
                       parameter->name, is_timeout ? " of microseconds" : ", from 0");
    *(is_timeout ? &request->timeout_us : &request->priority) = parameter->number;
    return TD_OK;
}

td_code td_request_check_tensor_parameter(const char *role, const char *name, const td_parameter *parameter,
                                          td_error *error)
{
    static const char shared[] = "shared_memory_";
    const bool is_zero = !parameter->text && parameter->number == 0; /* clients send 0 for "not set" */
    const bool classifies = strcmp(parameter->name, "classification") == 0;
    if (is_zero || (!classifies && strncmp(parameter->name, shared, strlen(shared)) != 0))
        return TD_OK;
    return td_fail_at(error, strcmp(role, "input") == 0 ? name : "", TD_NO_ROW,
                      "%s '%.100s' has the parameter '%.100s', but %s is not supported", role, name,
                      parameter->name, classifies ? "classification" : "shared memory");
}

static td_code decode_request_parameter(const Inference__Parameter *entry, td_heap *heap,
                                        td_parameter *parameter, td_error *error)
{
    *parameter = (td_parameter){.number = -1};
    TD_TRY(td_wire_text(heap, entry->key, "a parameter's name", &parameter->name, error));
    const Inference__Value *value = entry->value;
    /* Overlong text is skipped, not refused, since the parameter may be one that trackd ignores. */
    if (value && value->choice_case == INFERENCE__VALUE__CHOICE_TEXT && value->text.len <= TD_MAX_TEXT)
        TD_TRY(td_wire_text(heap, value->text, "a parameter's value", &parameter->text, error));
    read_integer(value, &parameter->number);
    return TD_OK;
}

static td_code check_tensor_parameters(const char *role, ProtobufCBinaryData wire_name,
                                       Inference__Parameter *const *entries, size_t count, td_heap *heap,
                                       td_error *error)
{
    const char *name = NULL;
    if (count > 0)
        TD_TRY(td_wire_text(heap, wire_name, "a tensor's name", &name, error));
    for (size_t i = 0; i < count; i++) {
        td_parameter parameter;
        TD_TRY(decode_request_parameter(entries[i], heap, &parameter, error));
        TD_TRY(td_request_check_tensor_parameter(role, name, &parameter, error));
    }
    return TD_OK;
}

static td_code decode_request_parameters(const Inference__InferRequest *message, td_heap *heap,
                                         td_infer_request *request, td_error *error)
{
    for (size_t i = 0; i < message->n_parameters; i++) {
        td_parameter parameter;
        TD_TRY(decode_request_parameter(message->parameters[i], heap, &parameter, error));
        TD_TRY(td_request_set_parameter(request, &parameter, error));
    }
    for (size_t i = 0; i < message->n_inputs; i++) {
        const Inference__Tensor *item = message->inputs[i];
        TD_TRY(
            check_tensor_parameters("input", item->name, item->parameters, item->n_parameters, heap, error));
    }
    for (size_t i = 0; i < message->n_outputs; i++) {
        const Inference__RequestedOutput *item = message->outputs[i];
        TD_TRY(
            check_tensor_parameters("output", item->name, item->parameters, item->n_parameters, heap, error));
    }
    return TD_OK;
}

td_code td_request_decode(const td_buffer *in, const td_raw_inputs *apart, td_heap *heap,
                          td_infer_request *request, td_error *error)
{
    const Inference__InferRequest *message =
        td_wire_unpack(&inference__infer_request__descriptor, in, heap, error);
    if (!message)
        return error->code;
    for (size_t i = 0; apart && i < apart->count; i++)
        message->raw_input_contents[apart->items[i].index] =
            (ProtobufCBinaryData){apart->items[i].size, apart->items[i].bytes};
    *request = (td_infer_request){.input_count = message->n_inputs, .wanted_count = message->n_outputs};
    TD_TRY(td_wire_text(heap, message->model_name, "the model's name", &request->model, error));
    TD_TRY(td_wire_text(heap, message->model_version, "the model's version", &request->version, error));
    TD_TRY(td_wire_text(heap, message->id, "the request's id", &request->id, error));
    TD_TRY(decode_request_parameters(message, heap, request, error));
    TD_HEAP_TRY(heap, request->wanted, message->n_outputs, error);
    for (size_t i = 0; i < message->n_outputs; i++)
        TD_TRY(td_wire_text(heap, message->outputs[i]->name, "an output's name", &request->wanted[i], error));
    const td_wire_tensors inputs = {message->inputs, message->n_inputs, message->raw_input_contents,
                                    message->n_raw_input_contents};
    return td_tensors_decode(&inputs, TD_WITH_DATA, "input", heap, &request->inputs, error);
}

static td_code build_reply(const td_infer_reply *reply, td_heap *heap, Inference__InferReply *message,
                           td_error *error)
{
    td_wire_tensors outputs;
    TD_TRY(td_tensors_encode(reply->outputs, reply->output_count, TD_WITH_DATA, heap, &outputs, error));
    inference__infer_reply__init(message);
    message->n_parameters = reply->parameter_count;
    message->model_name = td_wire_bytes(reply->model);
    message->model_version = td_wire_bytes(TD_MODEL_VERSION);
    message->id = td_wire_bytes(reply->id);
    message->outputs = outputs.items;
    message->raw_output_contents = outputs.raw;
    message->n_outputs = message->n_raw_output_contents = outputs.count;
    return encode_parameters(reply->parameters, reply->parameter_count, heap, &message->parameters, error);
}

td_code td_reply_encode(const td_infer_reply *reply, td_heap *heap, td_buffer *out, td_error *error)
{
    Inference__InferReply message;
    TD_TRY(build_reply(reply, heap, &message, error));
    return td_wire_pack(&message.base, out, error);
}

td_code td_stream_reply_encode(const td_infer_reply *reply, const char *failure, td_heap *heap,
                               td_buffer *out, td_error *error)
{
    Inference__InferReply inner;
    TD_TRY(build_reply(reply, heap, &inner, error));

    /* Triton's models may give several replies to a request, so its clients look for this mark on the last.
     */
    Inference__Value yes = INFERENCE__VALUE__INIT;
    yes.choice_case = INFERENCE__VALUE__CHOICE_FLAG;
    yes.flag = true;
    Inference__Parameter mark = INFERENCE__PARAMETER__INIT, **parameters = NULL;
    mark.key = td_wire_bytes("triton_final_response");
    mark.value = &yes;
    TD_HEAP_TRY(heap, parameters, inner.n_parameters + 1, error);
    memcpy(parameters, inner.parameters, inner.n_parameters * sizeof(Inference__Parameter *));
    parameters[inner.n_parameters++] = &mark;
    inner.parameters = parameters;

    Inference__StreamReply message = INFERENCE__STREAM_REPLY__INIT;
    message.error_message = td_wire_bytes(failure);
    message.infer_response = &inner;
    return td_wire_pack(&message.base, out, error);
}

static td_code decode_parameters(const Inference__InferReply *message, td_heap *heap, td_infer_reply *reply,
                                 td_error *error)
{
    td_parameter *parameters = NULL;
    TD_HEAP_TRY(heap, parameters, message->n_parameters, error);
    reply->parameters = parameters;
    for (size_t i = 0; i < message->n_parameters; i++) {
        const Inference__Value *value = message->parameters[i]->value;
        td_parameter parameter = {0};
        TD_TRY(td_wire_text(heap, message->parameters[i]->key, "a parameter's name", &parameter.name, error));
        if (value && value->choice_case == INFERENCE__VALUE__CHOICE_TEXT)
            TD_TRY(td_wire_text(heap, value->text, "a parameter's value", &parameter.text, error));
        if (parameter.text || read_integer(value, &parameter.number))
            parameters[reply->parameter_count++] = parameter;
    }
    return TD_OK;
}

td_code td_reply_decode(const td_buffer *in, td_heap *heap, td_infer_reply *reply, td_error *error)
{
    const Inference__InferReply *message =
        td_wire_unpack(&inference__infer_reply__descriptor, in, heap, error);
    if (!message)
        return error->code;
    *reply = (td_infer_reply){.output_count = message->n_outputs};
    TD_TRY(td_wire_text(heap, message->model_name, "the model's name", &reply->model, error));
    TD_TRY(td_wire_text(heap, message->id, "the reply's id", &reply->id, error));
    TD_TRY(decode_parameters(message, heap, reply, error));
    const td_wire_tensors outputs = {message->outputs, message->n_outputs, message->raw_output_contents,
                                     message->n_raw_output_contents};
    return td_tensors_decode(&outputs, TD_WITH_DATA, "output", heap, &reply->outputs, error);
}

static td_code encode_properties(const td_model_info *info, td_heap *heap, Inference__ModelInfo *message,
                                 td_error *error)
{
    Inference__Property *entries = NULL;
    TD_HEAP_TRY(heap, entries, info->property_count, error);
    TD_HEAP_TRY(heap, message->properties, info->property_count, error);
    message->n_properties = info->property_count;
    for (size_t i = 0; i < info->property_count; i++) {
        inference__property__init(message->properties[i] = &entries[i]);
        entries[i].key = td_wire_bytes(info->properties[i].name);
        entries[i].value = td_wire_bytes(info->properties[i].text);
    }
    return TD_OK;
}

static td_code decode_properties(const Inference__ModelInfo *message, td_heap *heap, td_model_info *info,
                                 td_error *error)
{
    td_parameter *properties = NULL;
    TD_HEAP_TRY(heap, properties, message->n_properties, error);
    for (size_t i = 0; i < message->n_properties; i++) {
        TD_TRY(
            td_wire_text(heap, message->properties[i]->key, "a property's name", &properties[i].name, error));
        TD_TRY(td_wire_text(heap, message->properties[i]->value, "a property's value", &properties[i].text,
                            error));
    }
    info->properties = properties;
    info->property_count = message->n_properties;
    return TD_OK;
}

td_code td_model_info_encode(const td_model_info *info, td_heap *heap, td_buffer *out, td_error *error)
{
    td_wire_tensors inputs, outputs;
    TD_TRY(td_tensors_encode(info->inputs, info->input_count, TD_WITHOUT_DATA, heap, &inputs, error));
    TD_TRY(td_tensors_encode(info->outputs, info->output_count, TD_WITHOUT_DATA, heap, &outputs, error));
    char *versions[] = {TD_MODEL_VERSION};
    Inference__ModelInfo message = INFERENCE__MODEL_INFO__INIT;
    message.name = td_wire_bytes(info->name);
    message.platform = td_wire_bytes(info->kind);
    message.versions = versions;
    message.n_versions = TD_COUNT(versions);
    message.inputs = inputs.items;
    message.n_inputs = inputs.count;
    message.outputs = outputs.items;
    message.n_outputs = outputs.count;
    TD_TRY(encode_properties(info, heap, &message, error));
    return td_wire_pack(&message.base, out, error);
}

td_code td_model_info_decode(const td_buffer *in, td_heap *heap, td_model_info *info, td_error *error)
{
    const Inference__ModelInfo *message = td_wire_unpack(&inference__model_info__descriptor, in, heap, error);
    if (!message)
        return error->code;
    *info = (td_model_info){.input_count = message->n_inputs, .output_count = message->n_outputs};
    TD_TRY(td_wire_text(heap, message->name, "the model's name", &info->name, error));
    TD_TRY(td_wire_text(heap, message->platform, "the model's platform", &info->kind, error));
    TD_TRY(decode_properties(message, heap, info, error));
    const td_wire_tensors inputs = {message->inputs, message->n_inputs};
    const td_wire_tensors outputs = {message->outputs, message->n_outputs};
    TD_TRY(td_tensors_decode(&inputs, TD_WITHOUT_DATA, "input", heap, &info->inputs, error));
    return td_tensors_decode(&outputs, TD_WITHOUT_DATA, "output", heap, &info->outputs, error);
}
