/* Times the two parts of the CSV reader that do what a library could: the quick path for plain rows in
 * src/io/table.c, against libcsv; and src/io/number.c, against strtod and std::from_chars. Each is kept only
 * while it is at least twice as fast as the C library that it stands in for. */
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <random>
#include <string>
#include <vector>

extern "C" {
#include "src/io/number.h"
#include "src/io/table.h"
}

enum { ROWS = 100000, REPEATS = 15 };

/* The least CPU time of several runs, in nanoseconds for each of ROWS items. */
template <typename Work> static double time_of(Work work)
{
    double least = 1e300;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        const std::clock_t start = std::clock();
        work();
        least = std::min(least, double(std::clock() - start));
    }
    return least * 1e9 / CLOCKS_PER_SEC / ROWS;
}

static void require(bool holds, const char *failure)
{
    if (holds)
        return;
    std::fprintf(stderr, "parsers: %s\n", failure);
    std::exit(EXIT_FAILURE);
}

/* A coordinate in mm, with the six digits of TrackML's files. */
static std::string coordinate(std::mt19937 &random)
{
    char text[32];
    std::snprintf(text, sizeof text, "%g", std::uniform_real_distribution<>(-1000, 1000)(random));
    return text;
}

/* Hits in TrackML's columns, with `padding` before each row. */
static std::string hits_file(const char *padding)
{
    std::mt19937 random(1);
    std::string text = "hit_id,x,y,z,volume_id,layer_id,module_id\n";
    for (int row = 1; row <= ROWS; row++) {
        text += padding + std::to_string(row);
        for (int axis = 0; axis < 3; axis++)
            text += "," + coordinate(random);
        text += ",8,4," + std::to_string(random() % 1000) + "\n";
    }
    return text;
}

static double time_rows(const std::string &text, std::vector<float> &z)
{
    return time_of([&] {
        td_table table = {{{"z", TD_FP32},
                           {"x", TD_FP32},
                           {"y", TD_FP32},
                           {"hit_id", TD_INT64},
                           {"volume_id", TD_INT32},
                           {"layer_id", TD_INT32}}};
        td_error error;
        require(td_table_parse(text.c_str(), text.size(), &table, &error) == TD_OK, error.message);
        const float *column = static_cast<float *>(table.columns[0].data);
        z.assign(column, column + table.rows);
        td_table_release(&table);
    });
}

/* A row that starts with a space is left to libcsv, which drops the space. */
static void compare_rows()
{
    std::vector<float> own, library;
    const double own_ns = time_rows(hits_file(""), own), library_ns = time_rows(hits_file(" "), library);
    require(own.size() == ROWS && own == library, "the two ways read different rows");
    std::printf("row     quick path      %6.1f ns\n", own_ns);
    std::printf("row     libcsv          %6.1f ns, %.2f times as long\n", library_ns, library_ns / own_ns);
}

/* `parse` stores the number at `text`, and returns a pointer past it. */
template <typename Parse>
static double time_numbers(const std::string &text, std::vector<float> &values, Parse parse)
{
    values.resize(ROWS);
    return time_of([&] {
        const char *at = text.c_str();
        for (float &value : values)
            at = parse(at, value) + 1;
    });
}

static void compare_numbers()
{
    std::mt19937 random(1);
    std::string text;
    for (int i = 0; i < ROWS; i++)
        text += coordinate(random) + ",";
    std::vector<float> own, by_strtod, by_from_chars;
    td_number_style style = {};
    const double own_ns = time_numbers(text, own, [&](const char *at, float &value) {
        return td_number_take(at, &style, TD_FP32, &value, 0);
    });
    const double strtod_ns = time_numbers(text, by_strtod, [](const char *at, float &value) {
        char *end = nullptr;
        value = float(std::strtod(at, &end));
        return end;
    });
    const double from_chars_ns = time_numbers(text, by_from_chars, [&](const char *at, float &value) {
        return std::from_chars(at, text.c_str() + text.size(), value).ptr;
    });
    require(own == by_strtod && own == by_from_chars, "the parsers give different numbers");
    std::printf("number  td_number_take  %6.1f ns\n", own_ns);
    std::printf("number  strtod          %6.1f ns, %.2f times as long\n", strtod_ns, strtod_ns / own_ns);
    std::printf("number  std::from_chars %6.1f ns, %.2f times as long\n", from_chars_ns,
                from_chars_ns / own_ns);
}

int main()
{
    compare_rows();
    compare_numbers();
}
