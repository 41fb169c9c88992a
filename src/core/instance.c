#include "src/core/instance.h"

#include <stdlib.h>
#include <string.h>

#include "src/device/cpu.h"

struct td_instance {
    const td_model *model;
    td_device *device;
    void *resident, *intake_tables; /* what the kind, and its intake, have placed on the device */
    td_instance *crowded;           /* of the model's `crowded`, or NULL */
    td_event sample, expected; /* on a GPU: the start-up event's inputs, as outputs; and the CPU's answer */
};

static td_code place(const td_model *model, td_device *device, td_instance **instance, td_error *error)
{
    *instance = malloc(sizeof **instance);
    if (!*instance)
        return td_fail_memory(error);
    **instance = (td_instance){model, device};
    if (model->intake)
        TD_TRY(model->intake->place(model, device, &(*instance)->intake_tables, error));
    return model->kind->place ? model->kind->place(model, device, &(*instance)->resident, error) : TD_OK;
}

void td_instance_free(td_instance *instance)
{
    if (!instance)
        return;
    td_instance_free(instance->crowded);
    td_event_release(&instance->expected);
    td_event_release(&instance->sample);
    if (instance->resident)
        instance->model->kind->evict(instance->model, instance->device, instance->resident);
    if (instance->intake_tables)
        instance->device->ops->discard(instance->device, instance->intake_tables);
    free(instance);
}

/* An event must not fail because its batch-mates took the memory, so a batch that does not fit is halved. */
static void run_together(const td_instance *instance, td_lane *lane, td_event *const *events, size_t count,
                         td_run_report *report)
{
    if (report->fault.code != TD_OK) {
        for (size_t i = 0; i < count; i++)
            events[i]->error = report->fault;
        return;
    }
    for (size_t i = 0; i < count; i++)
        events[i]->error.code = TD_OK;
    const td_model *model = instance->model;
    const td_code code = model->intake ? model->intake->run(model, instance->intake_tables,
                                                            instance->resident, lane, events, count)
                                       : model->kind->run(model, instance->resident, lane, events, count);
    const td_lane ended = *lane;
    lane->device->ops->reset(lane);
    for (size_t i = 0; i < count; i++) {
        if (code != TD_OK)
            events[i]->error = ended.error;
        if (events[i]->error.code != TD_OK)
            td_event_release(events[i]);
    }
    if (code == TD_INTERNAL && !lane->device->is_cpu)
        report->fault = ended.error;
    if (code != TD_RESOURCE_EXHAUSTED)
        return;
    report->ran_short = true;
    if (count > 1) {
        run_together(instance, lane, events, count / 2, report);
        run_together(instance, lane, events + count / 2, count - count / 2, report);
    } else if (ended.shortage) {
        events[0]->demand = TD_MAX(ended.demand, 1);
        events[0]->over_budget = ended.shortage == TD_OVER_BUDGET;
    }
}

/* Runs again those events that the intake wants rerun, such as about another beam line. `events` is the
 * caller's to overwrite. */
static void run_until_settled(const td_instance *instance, td_lane *lane, td_event **events, size_t count,
                              td_run_report *report)
{
    const td_intake *intake = instance->model->intake;
    for (size_t i = 0; intake && i < count; i++)
        intake->begin(instance->model, events[i]);
    while (count > 0) {
        run_together(instance, lane, events, count, report);
        size_t unsettled = 0;
        for (size_t i = 0; intake && i < count; i++)
            if (events[i]->error.code == TD_OK && intake->wants_rerun(instance->model, events[i]))
                events[unsettled++] = events[i];
        count = unsettled;
    }
}

/* Leaves the outputs as the kind gives them, which is how its `agree` reads them. */
static td_run_report run_in_batches(const td_instance *instance, td_lane *lane, td_event *const *events,
                                    size_t count)
{
    enum { MAX_EVENTS = 1024 }; /* keeps per-event tables, such as the seeder's bins, within 32-bit indices */
    td_run_report report = {0};
    for (size_t i = 0; i < count; i++)
        events[i]->demand = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        int64_t rows = events[end++]->rows;
        const bool is_crowded = events[first]->is_crowded;
        while (end < count && end - first < MAX_EVENTS && events[end]->is_crowded == is_crowded &&
               rows + events[end]->rows <= lane->device->batch_rows)
            rows += events[end++]->rows;
        td_event *part[MAX_EVENTS];
        memcpy(part, events + first, (end - first) * sizeof(td_event *));
        run_until_settled(is_crowded ? instance->crowded : instance, lane, part, end - first, &report);
    }
    return report;
}

static td_code finish(const td_model *model, td_event *event)
{
    if (model->intake)
        TD_TRY(model->intake->finish(model, event));
    return td_interface_convert(&model->interface, event);
}

td_run_report td_instance_run(const td_instance *instance, td_lane *lane, td_event *const *events,
                              size_t count)
{
    const td_run_report report = run_in_batches(instance, lane, events, count);
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_OK && finish(instance->model, events[i]) != TD_OK)
            td_event_release(events[i]);
    return report;
}

bool td_answers_agree(const td_model *model, const td_event *a, const td_event *b)
{
    if (a->output_count != b->output_count)
        return false;
    bool identical = true;
    for (size_t i = 0; i < a->output_count; i++) {
        const size_t bytes = td_tensor_bytes(&a->outputs[i]);
        identical = identical && bytes == td_tensor_bytes(&b->outputs[i]) &&
                    memcmp(a->outputs[i].data, b->outputs[i].data, bytes) == 0;
    }
    return identical || (model->kind->agree && model->kind->agree(model, a, b));
}

static td_code answer(const td_instance *instance, td_lane *lane, const td_event *sample, td_event *event,
                      td_error *error)
{
    *event = (td_event){.inputs = sample->outputs, .input_count = sample->output_count};
    if (td_model_check(instance->model, event) == TD_OK) {
        event->is_crowded = false; /* the settings for crowded events get a start-up event of their own */
        run_in_batches(instance, lane, &event, 1);
    }
    *error = event->error;
    return error->code;
}

static td_code find_expected(td_instance *checked, td_error *error)
{
    td_device *cpu = NULL;
    TD_TRY(td_cpu_open(NULL, 1, &cpu, error));
    cpu->has_cpu_bf16 = false; /* so that only the GPU's own rounding counts against it */
    td_instance *instance = NULL;
    td_lane *lane = NULL;
    td_code code = place(checked->model, cpu, &instance, error);
    if (code == TD_OK)
        code = td_lane_open(cpu, &lane, error);
    if (code == TD_OK)
        code = answer(instance, lane, &checked->sample, &checked->expected, error);
    td_lane_close(lane);
    td_instance_free(instance);
    cpu->ops->close(cpu);
    return code;
}

td_code td_instance_check(const td_instance *instance, td_lane *lane, td_error *error)
{
    td_event actual;
    td_code code = answer(instance, lane, &instance->sample, &actual, error);
    if (code == TD_OK && !td_answers_agree(instance->model, &instance->expected, &actual))
        code = td_fail(error, TD_INTERNAL, "its answer differs from the CPU's");
    td_event_release(&actual);
    return code;
}

static td_code check_against_cpu(td_instance *instance, td_error *error)
{
    td_code code = instance->model->kind->sample(instance->model, &instance->sample);
    *error = instance->sample.error;
    td_lane *lane = NULL;
    if (code == TD_OK)
        code = find_expected(instance, error);
    if (code == TD_OK)
        code = td_lane_open(instance->device, &lane, error);
    if (code == TD_OK)
        code = td_instance_check(instance, lane, error);
    td_lane_close(lane);
    return code == TD_OK ? TD_OK : td_error_context(error, "the start-up event failed");
}

static td_code place_and_check(const td_model *model, td_device *device, td_instance **instance,
                               td_error *error)
{
    TD_TRY(place(model, device, instance, error));
    if (!device->is_cpu && model->kind->sample)
        TD_TRY(check_against_cpu(*instance, error));
    return model->crowded ? place_and_check(model->crowded, device, &(*instance)->crowded, error) : TD_OK;
}

td_code td_instance_create(const td_model *model, td_device *device, td_instance **instance, td_error *error)
{
    const td_code code = place_and_check(model, device, instance, error);
    if (code != TD_OK) {
        td_instance_free(*instance);
        *instance = NULL;
        td_error_context(error, "model '%s' on %s", model->name, device->name);
    }
    return code;
}
