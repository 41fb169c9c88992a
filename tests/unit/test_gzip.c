/* The byte buffer, and gzip into and out of it. */
#include <libdeflate.h>
#include <string.h>

#include "src/io/gzip.h"
#include "src/simulation/random.h"
#include "tests/unit/testing.h"

/* The fewer different bytes, the better they compress. */
static td_buffer random_bytes(td_random *random, size_t size, unsigned alphabet)
{
    td_buffer plain = {0};
    assert_true(td_buffer_reserve(&plain, size));
    for (; plain.size < size; plain.size++)
        plain.bytes[plain.size] = (uint8_t)(td_random_bits(random) % alphabet);
    return plain;
}

static td_inflate_result result_of(td_inflation packed)
{
    td_buffer out = {0};
    const td_inflate_result result = td_inflate(&packed, &out);
    td_buffer_free(&out);
    return result;
}

static void printing_appends_at_any_capacity(void **state)
{
    (void)state;
    td_buffer text = {0};
    char expected[2000] = "";
    for (int width = 0; width < 60; width++) {
        assert_true(td_buffer_print(&text, "%*s", width, ""));
        memset(strchr(expected, '\0'), ' ', (size_t)width);
        assert_int_equal(text.size, strlen(expected));
    }
    assert_memory_equal(text.bytes, expected, text.size);
    assert_false(text.failed);
    assert_false(td_buffer_reserve(&text, SIZE_MAX));
    assert_true(text.failed);
    assert_int_equal(text.size, strlen(expected));
    td_buffer_free(&text);
}

static void members_come_back_whole_and_within_the_limit(void **state)
{
    (void)state;
    td_random random = {1};
    for (int trial = 0; trial < 40; trial++) {
        td_buffer plain = random_bytes(&random, 1 + td_random_bits(&random) % 200000, 1U << trial % 9);
        const size_t cut = td_random_bits(&random) % plain.size;
        td_buffer packed = {0}, out = {0};
        assert_true(td_gzip(plain.bytes, cut, &packed) && td_gzip(NULL, 0, &packed) &&
                    td_gzip(plain.bytes + cut, plain.size - cut, &packed));
        assert_true(td_buffer_append(&out, "abc", 3));
        td_inflation job = {packed.bytes, packed.size, .limit = plain.size};
        assert_int_equal(td_inflate(&job, &out), TD_INFLATE_DONE);
        assert_int_equal(out.size, 3 + plain.size);
        assert_memory_equal(out.bytes + 3, plain.bytes, plain.size);
        job.limit--;
        assert_int_equal(result_of(job), TD_INFLATE_OVER_LIMIT);
        assert_int_equal(result_of((td_inflation){packed.bytes, packed.size - 1, .limit = 1 << 20}),
                         TD_INFLATE_DAMAGED);
        assert_true(td_buffer_append(&packed, "", 1));
        assert_int_equal(result_of((td_inflation){packed.bytes, packed.size, .limit = 1 << 20}),
                         TD_INFLATE_TRAILING_BYTES);
        td_buffer_free(&plain);
        td_buffer_free(&packed);
        td_buffer_free(&out);
    }
}

static bool is_at_most(void *most, size_t bytes)
{
    return bytes <= *(size_t *)most;
}

static void a_zlib_stream_asks_before_it_grows(void **state)
{
    (void)state;
    static const uint8_t zeros[100000];
    uint8_t packed[1000];
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(1);
    const size_t size = libdeflate_zlib_compress(deflater, zeros, sizeof zeros, packed, sizeof packed);
    libdeflate_free_compressor(deflater);
    size_t most = 2 * sizeof zeros;
    const td_inflation job = {packed, size, true, 1 << 20, is_at_most, &most};
    assert_int_equal(result_of(job), TD_INFLATE_DONE);
    most = sizeof zeros - 1;
    assert_int_equal(result_of(job), TD_INFLATE_REFUSED);
}

static void the_start_of_a_long_or_cut_file_can_be_seen(void **state)
{
    (void)state;
    td_random random = {2};
    for (unsigned alphabet = 2; alphabet <= 256; alphabet *= 2) {
        td_buffer plain = random_bytes(&random, 1 << 20, alphabet), packed = {0};
        assert_true(td_gzip(plain.bytes, 10, &packed) && td_gzip(plain.bytes + 10, plain.size - 10, &packed));
        uint8_t out[1 << 17] = {0};
        td_gunzip_start(packed.bytes, sizeof out, out, sizeof out);
        assert_memory_equal(out, plain.bytes, 1 << 14);
        memset(packed.bytes + 4000, 0, sizeof out - 4000);
        memset(out, 0, sizeof out);
        td_gunzip_start(packed.bytes, sizeof out, out, sizeof out);
        assert_memory_equal(out, plain.bytes, 2000);
        td_buffer_free(&plain);
        td_buffer_free(&packed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_appends_at_any_capacity),
        cmocka_unit_test(members_come_back_whole_and_within_the_limit),
        cmocka_unit_test(a_zlib_stream_asks_before_it_grows),
        cmocka_unit_test(the_start_of_a_long_or_cut_file_can_be_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
