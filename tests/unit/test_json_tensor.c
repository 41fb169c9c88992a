#include <float.h>
#include <math.h>

#include "server/http/json_tensor.h"
#include "tests/unit/testing.h"

static td_heap heap = {.budget = 1 << 24};
static td_error error;

static int free_heap(void **state)
{
    (void)state;
    td_heap_free(&heap);
    return 0;
}

static td_code read_object(json_t *object, td_binary_section binary, td_tensor *tensor)
{
    assert_non_null(object);
    error.code = TD_OK;
    const td_code code = td_json_tensor_read(object, &binary, &heap, tensor, &error);
    json_decref(object);
    return code;
}

static td_code read_values(const char *datatype, const char *shape, const char *data, td_tensor *tensor)
{
    return read_object(json_pack("{ss ss so so}", "name", "t", "datatype", datatype, "shape",
                                 json_loads(shape, 0, NULL), "data", json_loads(data, 0, NULL)),
                       (td_binary_section){0}, tensor);
}

static void assert_round_trip(td_dtype dtype, const void *values, int64_t count)
{
    const td_tensor sent = {"t", dtype, 1, {count}, values};
    td_buffer text = {0};
    assert_int_equal(td_json_tensor_write_data(&sent, &text, &error), TD_OK);
    json_t *object = td_json_tensor_describe(&sent);
    json_object_set_new(object, "data", json_loadb((const char *)text.bytes, text.size, 0, NULL));
    td_buffer_free(&text);
    td_tensor received;
    assert_int_equal(read_object(object, (td_binary_section){0}, &received), TD_OK);
    assert_memory_equal(received.data, values, td_tensor_bytes(&sent));
}

static void every_bit_survives(void **state)
{
    (void)state;
    static float values[50000] = {0.0F,    -0.0F,        FLT_MAX,       -FLT_MAX,
                                  FLT_MIN, FLT_TRUE_MIN, 7.038531e-26F, 16777216};
    for (uint32_t i = 8, seed = 1; i < TD_COUNT(values); i += isfinite(values[i]) ? 1 : 0)
        memcpy(&values[i], &(uint32_t){next_bits(&seed)}, sizeof(float));
    assert_round_trip(TD_FP32, values, TD_COUNT(values));
    assert_round_trip(TD_FP64, (double[]){0.1, -DBL_MAX, 1.0 / 3}, 3);
    assert_round_trip(TD_INT64, (int64_t[]){INT64_MIN, INT64_MAX}, 2);
    assert_round_trip(TD_INT32, (int32_t[]){INT32_MIN, -1, INT32_MAX}, 3);
    assert_round_trip(TD_INT8, (int8_t[]){-128, 127}, 2);
    assert_round_trip(TD_UINT32, (uint32_t[]){0, UINT32_MAX}, 2);
    assert_round_trip(TD_BOOL, (bool[]){true, false}, 2);
}

static void values_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"UINT8", "[256]"},  {"UINT8", "[-1]"},    {"INT32", "[2147483648]"},         {"INT32", "[1.5]"},
        {"INT32", "[1e10]"}, {"INT64", "[1e300]"}, {"INT64", "[9007199254740993.0]"}, {"FP32", "[3.5e38]"},
        {"UINT64", "[-1]"},  {"BOOL", "[2]"},
    };
    td_tensor tensor;
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        read_values(cases[i][0], "[1]", cases[i][1], &tensor);
        assert_failed_with(&error, TD_INVALID_ARGUMENT, "does not fit");
    }
    assert_int_equal(read_values("INT32", "[1]", "[-8.0]", &tensor), TD_OK);
    assert_int_equal(*(const int32_t *)tensor.data, -8);
    td_buffer text = {0};
    td_json_tensor_write_data(&(td_tensor){"t", TD_FP32, 1, {1}, &(float){NAN}}, &text, &error);
    td_buffer_free(&text);
    assert_failed_with(&error, TD_INVALID_ARGUMENT, "ask for binary data");
}

static void nested_lists_must_follow_the_shape(void **state)
{
    (void)state;
    td_tensor tensor;
    assert_int_equal(read_values("UINT8", "[2,1,3]", "[[[1,2,3]],[[4,5,6]]]", &tensor), TD_OK);
    assert_memory_equal(tensor.data, "\1\2\3\4\5\6", 6);
    assert_int_equal(read_values("UINT8", "[2,0]", "[[],[]]", &tensor), TD_OK);
    assert_int_equal(read_values("UINT8", "[0,3]", "[]", &tensor), TD_OK);
    const char *const cases[][2] = {{"[2,3]", "[[1,2],[3,4],[5,6]]"},
                                    {"[2,3]", "[[1,2,3],[4,5]]"},
                                    {"[2,3]", "[[1,2,3],4]"},
                                    {"[2,0]", "[[],[1]]"},
                                    {"[0,3]", "[[]]"},
                                    {"[1000000000,1]", "[[1]]"}};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        read_values("UINT8", cases[i][0], cases[i][1], &tensor);
        assert_failed_with(&error, TD_INVALID_ARGUMENT, "not nested as its shape says");
    }
}

static void binary_data_is_copied_only_to_align_it(void **state)
{
    (void)state;
    _Alignas(8) const uint8_t bytes[16] = "0123456789abcde";
    for (size_t offset = 0; offset <= 8; offset++) {
        td_tensor tensor;
        json_t *object = json_pack("{ss ss s[i] s{si}}", "name", "t", "datatype", "INT64", "shape", 1,
                                   "parameters", "binary_data_size", 8);
        assert_int_equal(read_object(object, (td_binary_section){bytes + offset, 8}, &tensor), TD_OK);
        assert_int_equal((uintptr_t)tensor.data % 8, 0);
        assert_int_equal(tensor.data == bytes + offset, offset % 8 == 0);
        assert_memory_equal(tensor.data, bytes + offset, 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_bit_survives),
        cmocka_unit_test(values_that_do_not_fit_are_refused),
        cmocka_unit_test(nested_lists_must_follow_the_shape),
        cmocka_unit_test(binary_data_is_copied_only_to_align_it),
    };
    return cmocka_run_group_tests(tests, NULL, free_heap);
}
