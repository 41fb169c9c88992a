/* A schedule with a simulated clock and simulated devices. A GPU is shared evenly among its batches, and a
 * CPU runs them in parallel. */
#ifndef TD_TESTS_UNIT_SIMULATED_FLEET_H
#define TD_TESTS_UNIT_SIMULATED_FLEET_H

#include "server/schedule/schedule.h"
#include "tests/unit/testing.h"

enum { JOBS = 6000, MODELS = 3, DEVICES = 5, LANES = 4, MS = TD_US_PER_MS, MIB = 1 << 20 };

typedef enum { PLAIN, CRASHES, HANGS } mark;

typedef struct {
    td_schedule schedule;
    td_device devices[DEVICES];
    double us_per_row[DEVICES], left_us[DEVICES * LANES];
    td_waitlist waitlists[MODELS];
    td_job jobs[JOBS];
    mark marks[JOBS], broken[DEVICES];
    int32_t identities[JOBS];
    size_t demands[JOBS];
    int ends[JOBS], starts[JOBS];
    size_t submitted;
    int64_t now_us, next_us;
    char order[256]; /* the first batches, as letters by order of submission */
    td_tensor inputs[JOBS];
} simulation;

extern simulation sim;

/* It has 1000 rows unless told. It has a whole device's memory if it runs alone, and otherwise half. */
typedef struct {
    size_t model, bytes, demand;
    uint64_t client, priority;
    int64_t rows, timeout_us;
    mark mark;
    int32_t identity; /* the same for copies of one event; 0 for a new one, or the only one with its mark */
} request;

static const td_schedule_settings usual = {JOBS, SIZE_MAX / 2, 8, 0, 100L * MS, 60000L * MS};

#define USUAL_BUT(member, value)                                                                             \
    ({                                                                                                       \
        td_schedule_settings changed = usual;                                                                \
        changed.member = (value);                                                                            \
        changed;                                                                                             \
    })

#define CASE(name) static void name(__attribute__((unused)) void **state)
#define TEST(name) cmocka_unit_test_teardown(name, end_simulation)

/* Each device has a budget of 100 MiB. */
void begin_simulation(td_schedule_settings settings, int lanes, size_t count, const double *us_per_row);
#define BEGIN(settings, lanes, ...)                                                                          \
    begin_simulation(settings, lanes, TD_COUNT(((double[]){__VA_ARGS__})), (double[]){__VA_ARGS__})
/* A teardown, which checks that each job was answered once. */
int end_simulation(void **state);
/* Lets the schedule time every model on every device, and then starts the record afresh. */
void warm_up(void);

td_job *submit(request wanted);
/* Returns the last. */
td_job *submit_many(int count, request wanted);
#define SUBMIT(...) submit((request){__VA_ARGS__})
#define SUBMIT_MANY(count, ...) submit_many(count, (request){__VA_ARGS__})

/* Lets the schedule act on a change, with no time passing. */
void settle_schedule(void);
void run_for(int64_t us);
void run_until_ended(const td_job *job);
/* Returns when the last one ended. */
int64_t run_all(void);
/* Runs them all, and compares `sim.order`. */
void expect_order(const char *batches);

/* Jobs that ended so; on any device, if that is NULL. */
int count_with(td_code code, const char *device);

#endif
