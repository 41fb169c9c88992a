#include "tests/unit/simulated_fleet.h"

#include <math.h>
#include <stdio.h>

simulation sim;

void begin_simulation(td_schedule_settings settings, int lanes, size_t count, const double *us_per_row)
{
    memset(&sim, 0, sizeof sim);
    td_devices devices = {.count = count};
    for (size_t i = 0; i < count; i++) {
        sim.devices[i] = (td_device){.lanes = lanes, .batch_rows = 1 << 20, .memory.limit = 100L * MIB};
        snprintf(sim.devices[i].name, sizeof sim.devices[i].name, "%zu", i);
        sim.us_per_row[i] = us_per_row[i];
        devices.devices[i] = &sim.devices[i];
    }
    for (size_t i = 0; i < MODELS; i++)
        td_waitlist_init(&sim.waitlists[i], i == 2 ? "other" : "versioned", i);
    td_error error;
    assert_int_equal(td_schedule_init(&sim.schedule, &settings, &devices, &error), TD_OK);
}

static int sharers(const td_batch *batch)
{
    return batch->executor->device->is_cpu ? 1 : batch->executor->busy_lanes;
}

static void note_start(td_batch *batch)
{
    const mark broken = sim.broken[batch->executor->index];
    batch->needs_probe = batch->needs_probe && broken;
    sim.left_us[batch->lane] = sim.us_per_row[batch->executor->index] * (double)batch->rows;
    size_t used = strlen(sim.order);
    for (size_t i = 0; i < batch->count; i++) {
        const ptrdiff_t index = batch->jobs[i] - sim.jobs;
        sim.starts[index]++;
        if (sim.marks[index] == HANGS || broken == HANGS)
            sim.left_us[batch->lane] = INFINITY;
        if (used + 2 < sizeof sim.order)
            sim.order[used++] = (char)('a' + index % 26);
    }
    if (used + 1 < sizeof sim.order)
        sim.order[used] = ' ';
}

void settle_schedule(void)
{
    sim.next_us = td_schedule_advance(&sim.schedule, sim.now_us);
    for (td_batch *batch = SLIST_FIRST(&sim.schedule.started); batch; batch = SLIST_NEXT(batch, link))
        note_start(batch);
    SLIST_INIT(&sim.schedule.started);
    for (td_job *job = TAILQ_FIRST(&sim.schedule.ended); job; job = TAILQ_NEXT(job, link))
        sim.ends[job - sim.jobs]++;
    TAILQ_INIT(&sim.schedule.ended);
}

static void finish(td_batch *batch)
{
    td_run_report report = {batch->executor->fault};
    const size_t room = td_device_room(batch->executor->device);
    size_t total = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (sim.marks[batch->jobs[i] - sim.jobs] == CRASHES || sim.broken[batch->executor->index] == CRASHES)
            td_error_set(&report.fault, TD_INTERNAL, "it crashed");
    for (size_t i = 0; i < batch->count; i++) {
        td_event *event = &batch->jobs[i]->event;
        const size_t demand = sim.demands[batch->jobs[i] - sim.jobs];
        event->error = report.fault;
        event->over_budget = demand > (batch->alone ? room : room / 2);
        event->demand = event->over_budget ? demand : 0;
        total += demand;
    }
    report.ran_short = total > room / 2;
    td_schedule_finish(&sim.schedule, batch, &report, sim.now_us);
}

/* Goes to the next thing that happens, or to `limit_us`. False if nothing ever will. */
static bool step(int64_t limit_us)
{
    double step_us = (double)(TD_MIN(limit_us, sim.next_us) - sim.now_us);
    td_batch *batches = sim.schedule.executors.batches, *first = NULL;
    for (size_t i = 0; i < sim.schedule.executors.lane_count; i++) {
        const double end_us = ceil(fmax(sim.left_us[i], 0) * sharers(&batches[i]));
        if (batches[i].count > 0 && end_us <= step_us) {
            step_us = end_us;
            first = &batches[i];
        }
    }
    if (step_us > 1e18)
        return false;
    for (size_t i = 0; i < sim.schedule.executors.lane_count; i++)
        if (batches[i].count > 0)
            sim.left_us[i] -= step_us / sharers(&batches[i]);
    sim.now_us += (int64_t)step_us;
    if (first)
        finish(first);
    settle_schedule();
    return true;
}

void run_for(int64_t us)
{
    for (const int64_t until_us = sim.now_us + us; sim.now_us < until_us;)
        step(until_us);
}

void run_until_ended(const td_job *job)
{
    while (sim.ends[job - sim.jobs] == 0)
        assert_true(step(TD_NEVER));
}

int64_t run_all(void)
{
    for (size_t i = 0; i < sim.submitted; i++)
        run_until_ended(&sim.jobs[i]);
    return sim.now_us;
}

td_job *submit(request wanted)
{
    const size_t index = sim.submitted++;
    assert_true(index < JOBS);
    td_job *job = &sim.jobs[index];
    *job = (td_job){.event.rows = wanted.rows ? wanted.rows : 1000,
                    .waitlist = &sim.waitlists[wanted.model],
                    wanted.bytes,
                    wanted.timeout_us ? sim.now_us + wanted.timeout_us : TD_NEVER,
                    wanted.priority,
                    wanted.client};
    sim.marks[index] = wanted.mark;
    sim.demands[index] = wanted.demand;
    const int32_t own = wanted.mark ? -(int32_t)wanted.mark : JOBS + (int32_t)index;
    sim.identities[index] = wanted.identity ? wanted.identity : own;
    sim.inputs[index] = (td_tensor){"identity", TD_INT32, 1, {1}, &sim.identities[index]};
    job->event.bound[0] = &sim.inputs[index];
    td_suspects_prepare(&sim.schedule.suspects, job);
    sim.ends[index] = td_schedule_admit(&sim.schedule, job, sim.now_us) != TD_OK;
    settle_schedule();
    return job;
}

td_job *submit_many(int count, request wanted)
{
    while (--count > 0)
        submit(wanted);
    return submit(wanted);
}

void warm_up(void)
{
    for (size_t model = 0; model < MODELS; model++) {
        for (int round = 0; round < 3; round++) {
            SUBMIT_MANY(100, .model = model);
            run_all();
        }
        sim.waitlists[model].device_time_us = 0;
    }
    sim.schedule.fair_clock_us = 0;
    sim.submitted = 0;
    memset(sim.ends, 0, sizeof sim.ends);
    memset(sim.starts, 0, sizeof sim.starts);
    memset(sim.order, 0, sizeof sim.order);
}

int count_with(td_code code, const char *device)
{
    int count = 0;
    for (size_t i = 0; i < sim.submitted; i++)
        count += sim.jobs[i].event.error.code == code && (!device || strcmp(sim.jobs[i].device, device) == 0);
    return count;
}

int end_simulation(void **state)
{
    (void)state;
    td_schedule_close(&sim.schedule, "closed");
    td_schedule_give_up(&sim.schedule, sim.now_us);
    settle_schedule();
    td_schedule_release(&sim.schedule);
    for (size_t i = 0; i < sim.submitted; i++)
        assert_int_equal(sim.ends[i], 1);
    assert_int_equal(sim.schedule.bytes, 0);
    return 0;
}

void expect_order(const char *batches)
{
    run_all();
    assert_string_equal(sim.order, batches);
}
