/* An event's files of hits, truth and particles. */
#include <assert.h>

#include "src/core/event.h"
#include "src/datasets/read.h"
#include "src/datasets/truth.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_write_file(data, size, "e-hits.csv");
    td_labelled_event event;
    td_error error = {0};
    td_table more = {{{"module_id", TD_INT64, .optional = true}, {"var_r", TD_FP32, .optional = true}}};
    const td_code code = fuzz_checked(td_read_hits_and_columns(path, &event, &more, &error), &error);
    td_table_release(&more);
    if (code != TD_OK)
        return 0;
    td_tensor columns[TD_HIT_TENSORS];
    td_hit_tensors(&event.hits, columns);
    for (size_t i = 0; i < TD_HIT_TENSORS; i++)
        fuzz_touch(columns[i].data, td_tensor_bytes(&columns[i]));
    assert(td_find_nonfinite(event.hits.x, event.hits.count) < 0);
    td_labelled_event_free(&event);

    if (fuzz_checked(td_read_labelled_event(path, &event, &error), &error) == TD_OK)
        fuzz_touch(event.particle_id, sizeof *event.particle_id * (size_t)event.hits.count);
    td_labelled_event_free(&event);
    return 0;
}
