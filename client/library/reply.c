/* Reading a reply to an event. */
#include <stdlib.h>
#include <string.h>

#include "client/library/handles.h"
#include "client/library/trackd.h"

void trackd_reply_free(trackd_reply *reply)
{
    if (reply)
        td_heap_free(&reply->heap);
    free(reply);
}

const trackd_tensor *trackd_reply_outputs(const trackd_reply *reply, size_t *count)
{
    *count = reply->outputs.count;
    return reply->outputs.items;
}

const trackd_tensor *trackd_reply_output(const trackd_reply *reply, const char *name)
{
    const td_tensor *found = td_tensor_find(reply->decoded.outputs, reply->decoded.output_count, name);
    return found ? &reply->outputs.items[found - reply->decoded.outputs] : NULL;
}

static td_parameter find_parameter(const trackd_reply *reply, const char *name)
{
    for (size_t i = 0; i < TD_COUNT(reply->own); i++)
        if (strcmp(reply->own[i].name, name) == 0)
            return reply->own[i];
    for (size_t i = 0; i < reply->decoded.parameter_count; i++)
        if (strcmp(reply->decoded.parameters[i].name, name) == 0)
            return reply->decoded.parameters[i];
    return (td_parameter){.number = -1};
}

int64_t trackd_reply_number(const trackd_reply *reply, const char *name)
{
    const td_parameter parameter = find_parameter(reply, name);
    return parameter.text ? -1 : parameter.number;
}

const char *trackd_reply_text(const trackd_reply *reply, const char *name)
{
    return find_parameter(reply, name).text;
}
