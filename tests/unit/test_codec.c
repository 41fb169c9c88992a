#include <stdlib.h>

#include "proto/codec.h"
#include "proto/status.h"
#include "proto/tensors.h"
#include "tests/unit/testing.h"

enum { BUDGET = 1 << 20, MAX_TENSORS = 5, MAX_SIZE = 3 };

typedef struct {
    td_heap heap;
    td_buffer wire;
    td_error error;
} scene;

static int set_up(void **state)
{
    static scene fresh;
    fresh = (scene){.heap.budget = BUDGET};
    *state = &fresh;
    return 0;
}

static int tear_down(void **state)
{
    scene *self = *state;
    td_heap_free(&self->heap);
    td_buffer_free(&self->wire);
    return 0;
}

static size_t random_tensors(uint32_t *seed, td_heap *heap, td_tensor tensors[MAX_TENSORS])
{
    static const char *const names[MAX_TENSORS] = {"x", "volume_id", "", "\xce\xb7", "edge_index"};
    const size_t count = next_bits(seed) % (MAX_TENSORS + 1);
    for (size_t i = 0; i < count; i++) {
        tensors[i] = (td_tensor){names[i], TD_BOOL + next_bits(seed) % TD_FP64};
        tensors[i].rank = (int)(next_bits(seed) % (TD_MAX_RANK + 1));
        for (int axis = 0; axis < tensors[i].rank; axis++)
            tensors[i].shape[axis] = next_bits(seed) % (MAX_SIZE + 1);
        uint8_t *data = td_heap_take(heap, td_tensor_bytes(&tensors[i]), 1);
        for (size_t at = 0; at < td_tensor_bytes(&tensors[i]); at++)
            data[at] = (uint8_t)next_bits(seed);
        tensors[i].data = data;
    }
    return count;
}

static void assert_same_tensors(const td_tensor *sent, const td_tensor *received, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(sent[i].name, received[i].name);
        assert_int_equal(sent[i].dtype, received[i].dtype);
        assert_int_equal(sent[i].rank, received[i].rank);
        assert_memory_equal(sent[i].shape, received[i].shape, sizeof sent[i].shape);
        assert_memory_equal(sent[i].data, received[i].data, td_tensor_bytes(&sent[i]));
        assert_int_equal((uintptr_t)received[i].data % td_dtype_size(sent[i].dtype), 0);
    }
}

static void requests_round_trip_aligned(void **state)
{
    scene *self = *state;
    for (uint32_t round = 0, seed = 1; round < 300; round++) {
        td_tensor tensors[MAX_TENSORS];
        const td_infer_request sent = {"seeds", "1", "id", tensors,
                                       random_tensors(&seed, &self->heap, tensors)};
        td_infer_request received;
        assert_int_equal(td_request_encode(&sent, &self->heap, &self->wire, &self->error), TD_OK);
        assert_int_equal(td_request_decode(&self->wire, NULL, &self->heap, &received, &self->error), TD_OK);
        td_buffer_free(&self->wire);
        assert_string_equal(received.model, "seeds");
        assert_string_equal(received.id, "id");
        assert_int_equal(received.input_count, sent.input_count);
        assert_same_tensors(tensors, received.inputs, sent.input_count);
        tear_down(state);
    }
}

static void replies_round_trip(void **state)
{
    scene *self = *state;
    const td_parameter parameters[] = {{"queue_us", .number = 0}, {"device", "cuda:0"}};
    for (uint32_t round = 0, seed = 2; round < 100; round++) {
        td_tensor tensors[MAX_TENSORS];
        const td_infer_reply sent = {"seeds", NULL,    parameters,
                                     2,       tensors, random_tensors(&seed, &self->heap, tensors)};
        td_infer_reply received;
        assert_int_equal(td_reply_encode(&sent, &self->heap, &self->wire, &self->error), TD_OK);
        assert_int_equal(td_reply_decode(&self->wire, &self->heap, &received, &self->error), TD_OK);
        assert_int_equal(received.parameter_count, 2);
        assert_null(received.parameters[0].text);
        assert_string_equal(received.parameters[1].text, "cuda:0");
        assert_int_equal(received.output_count, sent.output_count);
        assert_same_tensors(tensors, received.outputs, sent.output_count);
        tear_down(state);
    }
}

/* Whatever is accepted is read in full, so that the sanitizers see any tensor that is shorter than it says.
 */
static void damaged_requests_are_refused_or_consistent(void **state)
{
    scene *self = *state;
    int refused = 0, accepted = 0;
    for (uint32_t round = 0, seed = 3; round < 5000; round++) {
        td_tensor tensors[MAX_TENSORS];
        td_infer_request request = {"m", .inputs = tensors, random_tensors(&seed, &self->heap, tensors)};
        assert_int_equal(td_request_encode(&request, &self->heap, &self->wire, &self->error), TD_OK);
        const size_t at = next_bits(&seed) % self->wire.size;
        if (round % 4 == 0)
            self->wire.size = at;
        else
            self->wire.bytes[at] = (uint8_t)next_bits(&seed);
        if (td_request_decode(&self->wire, NULL, &self->heap, &request, &self->error) == TD_OK) {
            accepted++;
            assert_int_equal(td_request_encode(&request, &self->heap, &self->wire, &self->error), TD_OK);
        } else {
            refused++;
            assert_int_equal(self->error.code, TD_INVALID_ARGUMENT);
        }
        tear_down(state);
    }
    assert_true(refused > 500 && accepted > 500);
}

static void small_messages_cannot_take_much_memory(void **state)
{
    scene *self = *state;
    const char *const fields[] = {"\x2a\x00" /* an empty input */, "\x78\x00" /* an unknown field */};
    for (size_t i = 0; i < TD_COUNT(fields); i++) {
        while (self->wire.size < BUDGET / 10)
            assert_true(td_buffer_append(&self->wire, fields[i], 2));
        td_infer_request request;
        assert_int_equal(td_request_decode(&self->wire, NULL, &self->heap, &request, &self->error),
                         TD_RESOURCE_EXHAUSTED);
        assert_in_range(self->heap.used, 1, BUDGET);
        tear_down(state);
    }
}

static td_code decode_typed(scene *self, const char *datatype, Inference__Contents *contents,
                            const td_tensor **tensor)
{
    int64_t shape[] = {3};
    Inference__Tensor item = INFERENCE__TENSOR__INIT, *items[] = {&item};
    item.datatype = td_wire_bytes(datatype);
    item.n_shape = 1;
    item.shape = shape;
    item.contents = contents;
    return td_tensors_decode(&(td_wire_tensors){items, 1}, TD_WITH_DATA, "input", &self->heap, tensor,
                             &self->error);
}

static void typed_contents_are_narrowed_if_they_fit(void **state)
{
    scene *self = *state;
    Inference__Contents contents = INFERENCE__CONTENTS__INIT;
    contents.n_int32s = 3;
    contents.int32s = (int32_t[]){-32768, 7, 32767};
    const td_tensor *tensor = NULL;
    assert_int_equal(decode_typed(self, "INT16", &contents, &tensor), TD_OK);
    assert_memory_equal(tensor->data, ((int16_t[]){-32768, 7, 32767}), 3 * sizeof(int16_t));

    contents.int32s = (int32_t[]){-128, 127, 128};
    decode_typed(self, "INT8", &contents, &tensor);
    assert_failed_with(&self->error, TD_INVALID_ARGUMENT, "value 2 is 128, which does not fit INT8");
    decode_typed(self, "FP32", &contents, &tensor);
    assert_failed_with(&self->error, TD_INVALID_ARGUMENT, "not of its datatype");
}

static void text_is_checked_and_cleaned(void **state)
{
    scene *self = *state;
    const char *copy = NULL, *good = "a\xce\xb7\xe2\x82\xac\xf0\x9f\x98\x80";
    assert_int_equal(td_text_copy(&self->heap, good, strlen(good), "it", &copy, &self->error), TD_OK);
    assert_string_equal(copy, good);
    td_text_copy(&self->heap, "a\0b", 3, "it", &copy, &self->error);
    assert_failed_with(&self->error, TD_INVALID_ARGUMENT, "NUL");
    /* Stray, cut short, overlong twice, a surrogate, and past U+10FFFF. */
    const char *const bad[] = {"\x80",         "\xe2\x82",     "\xc0\xaf",
                               "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < TD_COUNT(bad); i++)
        assert_int_equal(td_text_copy(&self->heap, bad[i], strlen(bad[i]), "it", &copy, &self->error),
                         TD_INVALID_ARGUMENT);

    char line[] = "a\r\n\x1b[\xce\xb7\xc2\x85\xe2\x82";
    td_text_clean(line);
    assert_string_equal(line, "a???[\xce\xb7????");
}

static void statuses_fall_back_on_http(void **state)
{
    (void)state;
    assert_int_equal(td_status_of_failure(TD_FAILED_PRECONDITION, 400), TD_FAILED_PRECONDITION);
    assert_int_equal(td_status_of_failure(0, 400), TD_INVALID_ARGUMENT);
    assert_int_equal(td_status_of_failure(99, 429), TD_UNAVAILABLE);
    assert_int_equal(td_status_of_failure(0, 302), TD_UNKNOWN);
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(requests_round_trip_aligned),
        SCENE_TEST(replies_round_trip),
        SCENE_TEST(damaged_requests_are_refused_or_consistent),
        SCENE_TEST(small_messages_cannot_take_much_memory),
        SCENE_TEST(typed_contents_are_narrowed_if_they_fit),
        SCENE_TEST(text_is_checked_and_cleaned),
        cmocka_unit_test(statuses_fall_back_on_http),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
