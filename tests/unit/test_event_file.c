#include <sys/mman.h>
#include <unistd.h>

#include "common/ids.h"
#include "src/io/event_file.h"
#include "src/simulation/random.h"
#include "tests/unit/events.h"

enum { ROWS = 60 };

/* Each row's value is its number. */
static void expect_rows_of_event(const td_table *table, const int *event_of, int event)
{
    const int32_t *values = table->columns[0].data;
    int64_t count = 0;
    for (int32_t row = 0; row < ROWS; row++) {
        if (event_of[row] != event)
            continue;
        assert_true(count < table->rows);
        assert_int_equal(values[count], row);
        assert_int_equal(table->lines[count++], row + 2);
    }
    assert_int_equal(table->rows, count);
}

static void each_row_goes_to_its_own_event_in_order(void **state)
{
    (void)state;
    td_random random = {1};
    for (int trial = 0; trial < 100; trial++) {
        const int descriptor = memfd_create("events", 0);
        int event_of[ROWS];
        dprintf(descriptor, "value,event_id\n");
        for (int row = 0; row < ROWS; row++) {
            event_of[row] = (int)(td_random_bits(&random) % (uint64_t)(1 + trial));
            dprintf(descriptor, row % 5 ? "%d,%d\n" : "%d,\"%d\"\n", row, event_of[row]);
        }
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        td_event_file file = {path};
        int64_t rows = 0, events = 0;
        int32_t last_start = 0;
        do {
            td_table table = {{{"value", TD_INT32}}};
            td_error error;
            expect_ok(td_event_file_read(&file, path, &table, &error), &error);
            assert_int_equal(ftruncate(descriptor, 0), 0); /* it is not read again */
            expect_rows_of_event(&table, event_of, (int)strtol(file.label, NULL, 10));
            assert_true(table.lines[0] > last_start);
            last_start = table.lines[0];
            rows += table.rows;
            events++;
            td_table_release(&table);
        } while (td_event_file_next(&file));
        assert_int_equal(rows, ROWS);
        assert_int_equal(events, file.count);
        td_event_file_close(&file);
        close(descriptor);
    }
}

static uint64_t keep_15_digits(uint64_t id)
{
    uint64_t unit = 1;
    while (id / unit >= 1000000000000000)
        unit *= 10;
    return id / unit * unit;
}

static void rounded_ids_are_noticed_and_whole_ones_are_not(void **state)
{
    (void)state;
    td_random random = {2};
    for (int trial = 0; trial < 2000; trial++) {
        const int particles = 1 + trial % 20;
        uint64_t whole[ROWS], rounded[ROWS];
        for (int row = 0; row < ROWS; row++) {
            const uint64_t collision = 1 + td_random_bits(&random) % 200;
            whole[row] =
                row < particles ? collision << 52 | (uint64_t)(row + 1) << 24 : whole[row % particles];
            rounded[row] = keep_15_digits(whole[row]);
        }
        assert_int_equal(td_find_rounded_id(whole, ROWS), -1);
        if (particles >= 8)
            assert_int_equal(td_find_rounded_id(rounded, ROWS), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_goes_to_its_own_event_in_order),
        cmocka_unit_test(rounded_ids_are_noticed_and_whole_ones_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
