#include "server/http/reflection.h"

#include "proto/reflection.pb-c.h"
#include "proto/wire.h"

/* A packed FileDescriptorSet of reflected.proto and health.proto, neither of which imports anything. */
static const uint8_t schema[] = {
#include "proto/schema.bytes"
};

td_code td_reflection_decode(td_call *call, td_error *error)
{
    call->question = td_wire_unpack(&reflection__question__descriptor, &call->body, &call->heap, error);
    return call->question ? TD_OK : error->code;
}

/* If `symbol` is `scope` or is inside it, returns what follows that and its dot; otherwise NULL. */
static const char *within(const char *symbol, const char *scope)
{
    const size_t length = strlen(scope);
    if (strncmp(symbol, scope, length) != 0 || (symbol[length] && symbol[length] != '.'))
        return NULL;
    return symbol + length + (symbol[length] == '.');
}

static bool is_within_any(const char *symbol, Reflection__Named *const *scopes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (within(symbol, scopes[i]->name))
            return true;
    return false;
}

static bool declares(const Reflection__File *file, const char *symbol)
{
    const char *rest = within(symbol, file->package);
    return rest && (is_within_any(rest, file->messages, file->n_messages) ||
                    is_within_any(rest, file->enums, file->n_enums) ||
                    is_within_any(rest, file->services, file->n_services));
}

/* Finds the packed file that has this name, or else that declares this symbol. `*found` is NULL if none does.
 */
static td_code find_file(td_heap *heap, const char *name, bool is_symbol, ProtobufCBinaryData **found,
                         td_error *error)
{
    const Reflection__Files *all = td_wire_unpack(
        &reflection__files__descriptor, &(td_buffer){(uint8_t *)schema, sizeof schema}, heap, error);
    if (!all)
        return error->code;
    *found = NULL;
    for (size_t i = 0; i < all->n_files && !*found; i++) {
        const Reflection__File *file = td_wire_unpack(
            &reflection__file__descriptor, &(td_buffer){all->files[i].data, all->files[i].len}, heap, error);
        if (!file)
            return error->code;
        if (is_symbol ? declares(file, name) : strcmp(file->name, name) == 0)
            *found = &all->files[i];
    }
    return TD_OK;
}

static td_code list_services(td_call *call, Reflection__Answer answer, td_error *error)
{
    Reflection__Named inference = REFLECTION__NAMED__INIT, health = inference,
                      *names[] = {&inference, &health};
    inference.name = TD_WIRE_SERVICE;
    health.name = "grpc.health.v1.Health";
    Reflection__Services services = REFLECTION__SERVICES__INIT;
    services.services = names;
    services.n_services = TD_COUNT(names);
    answer.content_case = REFLECTION__ANSWER__CONTENT_SERVICES;
    answer.services = &services;
    return td_wire_pack(&answer.base, &call->reply, error);
}

td_code td_reflection_encode(td_call *call, td_error *error)
{
    Reflection__Question *question = call->question;
    Reflection__Answer answer = REFLECTION__ANSWER__INIT;
    answer.host = question->host;
    answer.question = question;
    const Reflection__Question__AboutCase about = question->about_case;
    if (about == REFLECTION__QUESTION__ABOUT_SERVICES)
        return list_services(call, answer, error);

    const char *name = "";
    ProtobufCBinaryData *file = NULL;
    if (about != REFLECTION__QUESTION__ABOUT__NOT_SET &&
        about != REFLECTION__QUESTION__ABOUT_FILE_WITH_EXTENSION) {
        /* The members of a oneof share their memory, and these all have one type. */
        TD_TRY(td_wire_text(&call->heap, question->file_by_name, "the name", &name, error));
        TD_TRY(find_file(&call->heap, name, about != REFLECTION__QUESTION__ABOUT_FILE_BY_NAME, &file, error));
    }
    Reflection__Failure failure = REFLECTION__FAILURE__INIT;
    Reflection__Named type = REFLECTION__NAMED__INIT;
    Reflection__Files files = REFLECTION__FILES__INIT;
    if (!file) {
        failure.code = TD_NOT_FOUND;
        failure.message = "the schema has no such file, symbol or extension";
        answer.content_case = REFLECTION__ANSWER__CONTENT_FAILURE;
        answer.failure = &failure;
    } else if (about == REFLECTION__QUESTION__ABOUT_EXTENSIONS_OF_TYPE) {
        type.name = (char *)name;
        answer.content_case = REFLECTION__ANSWER__CONTENT_EXTENSIONS;
        answer.extensions = &type;
    } else {
        files.files = file;
        files.n_files = 1;
        answer.content_case = REFLECTION__ANSWER__CONTENT_FILES;
        answer.files = &files;
    }
    return td_wire_pack(&answer.base, &call->reply, error);
}
