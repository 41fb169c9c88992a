#include "client/trackctl/load/repeats.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "common/public.h"

static bool is_kind(const load_model *model, const char *kind)
{
    return strcmp(trackd_metadata_kind(model->metadata), kind) == 0;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

/* Cut-based kinds give the same bits on every device. A network's last bits depend on the instruction set,
 * which a reply does not name, so its answers are compared only within one server and device. */
static load_answer summarise(const load_model *model, const trackd_reply *reply)
{
    load_answer answer = {hash_text(trackd_reply_text(reply, "model_hash"), 0)};
    if (is_kind(model, "edge_scores") || is_kind(model, "gnn_tracks")) {
        answer.source = hash_text(trackd_reply_text(reply, "server"), answer.source);
        answer.source = hash_text(trackd_reply_text(reply, "device"), answer.source);
    }
    size_t count = 0;
    const trackd_tensor *outputs = trackd_reply_outputs(reply, &count);
    for (size_t i = 0; i < count; i++) {
        const td_tensor output = td_tensor_from_public(&outputs[i]);
        answer.outputs = hash_text(output.name, answer.outputs + output.dtype);
        answer.outputs =
            XXH3_64bits_withSeed(output.shape, (size_t)output.rank * sizeof *output.shape, answer.outputs);
        answer.outputs = XXH3_64bits_withSeed(output.data, td_tensor_bytes(&output), answer.outputs);
    }
    return answer;
}

bool repeat_agrees(const load_model *model, load_event *event, const trackd_reply *reply)
{
    const load_answer answer = summarise(model, reply);
    for (size_t i = 0; i < event->answer_count; i++)
        if (event->answers[i].source == answer.source)
            return event->answers[i].outputs == answer.outputs;
    load_answer *more = reallocarray(event->answers, event->answer_count + 1, sizeof *more);
    if (more) {
        event->answers = more;
        more[event->answer_count++] = answer;
    }
    return true;
}
