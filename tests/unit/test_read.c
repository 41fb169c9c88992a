#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/datasets/read.h"
#include "src/io/number.h"
#include "src/simulation/random.h"
#include "tests/unit/events.h"

static td_code read_bytes(const char *text, size_t size, td_labelled_event *event, td_table *more,
                          td_error *error)
{
    const int file = memfd_create("hits", 0);
    assert_int_equal(write(file, text, size), size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const td_code code = td_read_hits_and_columns(path, event, more, error);
    close(file);
    return code;
}

#define HEADER "hit_id,x,y,z,volume_id,layer_id\n"
#define ROWS "7,1.5,-2,300,8,2\n100000,0.25,4,-6,9,14\n"

static void every_form_gives_the_same_hits(void **state)
{
    (void)state;
    static const char *const forms[] = {
        HEADER ROWS,
        "\xEF\xBB\xBFhit_id,x,y,z,volume_id,layer_id\r\n7,1.5,-2,300,8,2\r\n100000,0.25,4,-6,9,14",
        "hit_id,x,y,z,volume_id,layer_id\r7,1.5,-2,300,8,2\r100000,0.25,4,-6,9,14\r",
        "sep=;\n\"Hit ID\";\"X\";\"Y\";\"Z\";\"VOLUME_ID\";\"Layer-Id\"\n7;1,5;\xE2\x88\x92"
        "2;300;8;2\n;;;;;\n100000;0,25;4;-6;9;14\n",
        "hit_id\tx\ty\tz\tvolume_id\tlayer_id\t\n7\t1.5\t-2\t300\t8\t2\t\n100000\t.25\t+4\t-6.\t9\t14\t\n",
        "Hits in x,y and z\n\n" HEADER "\n# a remark\n#NOTE\n#,,,,,\n#10,1,2,3,8,2\n" ROWS "\n \n,,,,,\n",
        ",layer_id,z,note,y,x,volume_id,hit_id\n0, 2 "
        ",300,\"a,\"\"b\"\"\nc\",-2,\"1.5\",8,7\n1,14,-6,,4,0.25,9,100000\n",
        "# hit_id,x,y,z,volume_id,layer_id\n7.0,15e-1,-2,3E+2,8.000000e+00,2\n1e+05,0.25,4,-6,9,14.00\n",
        "measurement_id,geometry_id,x,y,z\n7,576460889742377216,1.5,-2,300\n100000,648519308414026240,0.25,4,"
        "-6\n",
        "measurement_id_1,measurement_id_2,geometry_id_1,geometry_id_2,x,y,z,t\n"
        "7,18446744073709551615,576460889742377216,0,1.5,-2,300,nan\n"
        "100000,18446744073709551615,648519308414026240,0,0.25,4,-6,nan\n",
    };
    for (size_t i = 0; i < TD_COUNT(forms); i++) {
        td_labelled_event event;
        td_error error;
        expect_ok(read_bytes(forms[i], strlen(forms[i]), &event, NULL, &error), &error);
        assert_int_equal(event.hits.count, 2);
        assert_memory_equal(event.hit_id, ((int64_t[]){7, 100000}), 16);
        assert_memory_equal(event.hits.x, ((float[]){1.5F, 0.25F}), 8);
        assert_memory_equal(event.hits.y, ((float[]){-2, 4}), 8);
        assert_memory_equal(event.hits.z, ((float[]){300, -6}), 8);
        assert_memory_equal(event.hits.volume_id, ((int32_t[]){8, 9}), 8);
        assert_memory_equal(event.hits.layer_id, ((int32_t[]){2, 14}), 8);
        td_labelled_event_free(&event);
    }
}

static void faults_are_named_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "empty"},
        {ROWS, "line 1: there is no header"},
        {"hit_id,x,y,volume_id,layer_id\n", "line 1: the header has no column 'z'"},
        {"hit_id,x,y,z,volume_id\n", "no column 'layer_id' or 'geometry_id'"},
        {"x,y,z,volume_id,layer_id\n", "no column 'hit_id' or 'measurement_id'"},
        {"X," HEADER, "line 1: column 'x' appears twice"},
        {HEADER ROWS "\n7,0,0,0,8,2\n", "line 5: this hit_id is on line 2 too"},
        {HEADER ROWS "8,1,2", "line 4: the row has 3 cells, but the header has 6"},
        {HEADER "8,1,5,2,3,8,2\n", "line 2: the row has 7 cells"},
        {HEADER ROWS "8,,2,3,8,2\n", "line 4: 'x' is empty"},
        {HEADER ROWS "8,1,2,3,,2\n", "line 4: 'volume_id' is empty"},
        {HEADER "8,nan,2,3,8,2\n", "line 2: 'x' is 'nan', which is not a plain number"},
        {HEADER ROWS "#N/A,1,2,3,8,2\n", "line 4: 'hit_id' is '#N/A'"},
        {"x;y;z;hit_id;volume_id;layer_id\n#DIV/0!;2;3;1;8;2\n", "line 2: 'x' is '#DIV/0!'"},
        {HEADER "####,1,2,3,8,2\n", "line 2: 'hit_id' is '####'"},
        {HEADER "8,1e,2,3,8,2\n", "not a plain number"},
        {HEADER "8,1e39,2,3,8,2\n", "out of range"},
        {HEADER "8,1,2,3,2147483648,2\n", "out of range"},
        {HEADER "9223372036854775808,1,2,3,8,2\n", "out of range"},
        {HEADER "8.5,1,2,3,8,2\n", "not a whole number"},
        {HEADER "1.000,1,2,3,8,2\n", "thousands separator"},
        {HEADER "8,\"1,500\",2,3,8,2\n", "has a comma"},
        {HEADER "8,\"1,2,3,8,2\n", "quotation mark"},
        {"hit_id;x;y;z;volume_id;layer_id\n8;1,5;2;1.500;8;2\n",
         "'z' is '1.500', which has another decimal mark"},
        {"measurement_id,geometry_id,x,y,z\n7,1.15E+18,1,2,3\n",
         "line 2: 'geometry_id' is '1.15E+18', which has lost digits"},
    };
    td_labelled_event event;
    td_error error;
    for (size_t i = 0; i < TD_COUNT(cases); i++)
        expect_refusal(read_bytes(cases[i][0], strlen(cases[i][0]), &event, NULL, &error), &error,
                       cases[i][1]);
    expect_refusal(read_bytes("\xFF\xFEx\0,\0y\0", 8, &event, NULL, &error), &error, "UTF-16");
}

static void further_columns_are_read_if_filled(void **state)
{
    (void)state;
    static const char text[] = "var_r,var_z," HEADER "\n0.5,,7,1,2,3,8,2\n";
    td_table more = {{{"var_r", TD_FP32, true}, {"var_z", TD_FP32, true}, {"module_id", TD_INT32, true}}};
    td_labelled_event event;
    td_error error;
    expect_ok(read_bytes(text, strlen(text), &event, &more, &error), &error);
    assert_memory_equal(more.columns[0].data, &(float){0.5F}, sizeof(float));
    assert_true(!more.columns[1].data && !more.columns[2].data);
    assert_int_equal(more.lines[0], 3);
    td_table_release(&more);
    td_labelled_event_free(&event);
}

static void numbers_equal_the_c_librarys(void **state)
{
    (void)state;
    td_random random = {1};
    for (int i = 0; i < 20000; i++) {
        char text[64];
        const double scale = pow(10, td_random_uniform(&random, -30, 30)),
                     number = td_random_normal(&random, scale);
        snprintf(text, sizeof text, i % 3 ? "%.*f" : "%.*g", i % 20, number);
        double value = 0;
        assert_null(td_number_parse(text, &(td_number_style){0}, TD_FP64, &value, 0));
        assert_true(value == strtod(text, NULL));

        const uint64_t id = td_random_bits(&random) >> i % 64;
        uint64_t parsed = 0;
        snprintf(text, sizeof text, "%ju", (uintmax_t)id);
        assert_null(td_number_parse(text, &(td_number_style){0}, TD_UINT64, &parsed, 0));
        assert_int_equal(parsed, id);
    }
}

/* td_number_take has a quick way of its own for the commonest numbers. */
static void a_number_in_a_row_is_read_as_it_is_alone(void **state)
{
    (void)state;
    static const td_dtype types[] = {TD_FP32, TD_INT32, TD_INT64};
    static const char digits[] = "00123456789", others[] = "..........-+e,";
    td_random random = {3};
    int taken = 0;
    for (int i = 0; i < 60000; i++) {
        char text[32] = "";
        const size_t length = 1 + td_random_bits(&random) % 22;
        for (size_t at = 0; at < length; at++)
            text[at] = digits[td_random_bits(&random) % strlen(digits)];
        for (int change = 0; change < i % 5 / 2; change++) {
            const size_t at = td_random_bits(&random) % length;
            text[at] = others[td_random_bits(&random) % strlen(others)];
        }
        if (td_random_chance(&random, 0.3))
            text[0] = '-';
        td_number_style style = {i % 2, i % 7 ? '.' : ','};
        uint64_t alone = 0, in_row = 0;
        const bool is_good = !td_number_parse(text, &style, types[i % 3], &alone, 0);
        text[length] = '\n';
        assert_int_equal(td_number_take(text, &style, types[i % 3], &in_row, 0) == text + length, is_good);
        assert_true(!is_good || in_row == alone);
        taken += is_good;
    }
    assert_in_range(taken, 20000, 50000);
}

static void damaged_files_are_read_or_refused_with_a_path(void **state)
{
    (void)state;
    static const char alphabet[] = ",;\t\r\n\"#.-e0 x\xE2";
    td_random random = {2};
    int refused = 0;
    for (int i = 0; i < 500; i++) {
        char text[] = HEADER ROWS;
        for (int change = 0; change <= i % 4; change++) {
            const size_t at = td_random_bits(&random) % (sizeof text - 1);
            text[at] = alphabet[td_random_bits(&random) % strlen(alphabet)];
        }
        td_labelled_event event;
        td_error error;
        const td_code code = read_bytes(text, sizeof text - 1, &event, NULL, &error);
        if (code != TD_OK)
            expect_refusal(code, &error, "/proc/self/fd/");
        refused += code != TD_OK;
        assert_in_range(event.hits.count, 0, 2);
        td_labelled_event_free(&event);
    }
    assert_in_range(refused, 300, 499);
}

/* A space before a row means nothing, but sends it through the CSV parser. */
static void plain_rows_are_read_as_the_parser_reads_them(void **state)
{
    (void)state;
    static const char alphabet[] = ",,;\t\r\".-+e0 x";
    td_random random = {3};
    int agreed = 0;
    for (int i = 0; i < 3000; i++) {
        char row[] = "12,-1.5,name,unread,2.5e1", texts[2][128];
        for (int change = 0; change < i % 3; change++)
            row[td_random_bits(&random) % strlen(row)] = alphabet[td_random_bits(&random) % strlen(alphabet)];
        td_table tables[2];
        td_error errors[2] = {0};
        for (int padded = 0; padded < 2; padded++) {
            tables[padded] = (td_table){{{"a", TD_INT64}, {"b", TD_FP64}, {"c", TD_NO_TYPE}, {"e", TD_FP64}}};
            const int size = snprintf(texts[padded], sizeof *texts, "a,b,c,d,e\n%*s%s%s\n%*s1,2,c,,4\n",
                                      padded, "", row, i % 2 ? "\r" : "", padded, "");
            (void)td_table_parse(texts[padded], (size_t)size, &tables[padded], &errors[padded]);
        }
        assert_string_equal(errors[0].message, errors[1].message);
        assert_int_equal(tables[0].rows, tables[1].rows);
        for (int column = 0; !errors[0].code && column < 4; column++, agreed++)
            assert_memory_equal(tables[0].columns[column].data, tables[1].columns[column].data,
                                8 * tables[0].rows);
        td_table_release(&tables[0]);
        td_table_release(&tables[1]);
    }
    assert_in_range(agreed / 4, 1200, 2800);
}

static size_t add_gzip_member(const char *text, char *file, size_t size)
{
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(6);
    size += libdeflate_gzip_compress(deflater, text, strlen(text), file + size, 1000);
    libdeflate_free_compressor(deflater);
    return size;
}

static void gzip_files_are_read_whole_or_refused(void **state)
{
    (void)state;
    static char blank_lines[100000], file[5000];
    memset(blank_lines, '\n', sizeof blank_lines - 1);
    size_t size = add_gzip_member(blank_lines, file, add_gzip_member(HEADER, file, 0));
    const size_t last_member = size = add_gzip_member("", file, size);
    size = add_gzip_member(ROWS, file, size);
    td_labelled_event event;
    td_error error;
    for (size_t padding = 0; padding < 10; padding++) {
        expect_ok(read_bytes(file, size + padding, &event, NULL, &error), &error);
        assert_memory_equal(event.hit_id, ((int64_t[]){7, 100000}), 16);
        td_labelled_event_free(&event);
    }
    for (size_t cut = last_member + 2; cut < size; cut++)
        expect_refusal(read_bytes(file, cut, &event, NULL, &error), &error, "damaged or cut short");
    file[size - 8] ^= 1; /* in the checksum */
    expect_refusal(read_bytes(file, size, &event, NULL, &error), &error, "damaged or cut short");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_same_hits),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(further_columns_are_read_if_filled),
        cmocka_unit_test(numbers_equal_the_c_librarys),
        cmocka_unit_test(a_number_in_a_row_is_read_as_it_is_alone),
        cmocka_unit_test(damaged_files_are_read_or_refused_with_a_path),
        cmocka_unit_test(plain_rows_are_read_as_the_parser_reads_them),
        cmocka_unit_test(gzip_files_are_read_whole_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
