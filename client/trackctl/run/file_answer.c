#include "client/trackctl/run/file_answer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/trackctl/formats/event_inputs.h"
#include "client/trackctl/formats/made_hits.h"
#include "client/trackctl/formats/result_writer.h"

typedef struct {
    backend *runner;
    const char *path;
    const answer_form *form;
    const given_inputs *given;
    event_inputs file;
    const char *label; /* the event's, in a file of several */
    file_answer *answer;
} file_run;

static void fill_table(const file_run *run, result_table *table, const tensor_list *outputs,
                       const td_labelled_event *event)
{
    const bool names_file = run->form->names_file, names_event = names_file || run->label;
    event_label label = run->label && !names_file ? label_of(run->label) : run->form->file_label;
    if (run->label && names_file)
        snprintf(strchr(label.text, '\0'), sizeof label.text - strlen(label.text), "/%s", run->label);
    if (table->header.size == 0)
        results_write_header(&table->header, outputs, names_event);
    results_write_rows(&table->rows, outputs, event, names_event ? label.text : NULL);
}

/* If a model gives nothing but the hits that it made from cells, those are its result. */
static td_code add_results(const file_run *run, const tensor_list *outputs, const made_hits *made,
                           td_error *error)
{
    const td_labelled_event *event = made->columns.count > 0 ? &made->named : &run->file.event;
    const tensor_list *result = outputs->count > 0 ? outputs : &made->columns;
    TD_TRY(results_check(result, event, error));
    if (run->form->keeps_hits && outputs->count > 0 && made->columns.count > 0)
        fill_table(run, &run->answer->hits, &made->columns, event);
    fill_table(run, &run->answer->result, result, event);
    run->answer->answered++;
    run->answer->rows += results_rows(result);
    return TD_OK;
}

static td_code run_event(const file_run *run, td_error *error)
{
    backend_answer reply;
    made_hits made = {0};
    const bool is_answered = backend_run(run->runner, &run->file.tensors, &reply, error) == TD_OK &&
                             made_hits_take(&made, &reply.outputs, &run->file.cells, error) == TD_OK &&
                             add_results(run, &reply.outputs, &made, error) == TD_OK;
    if (is_answered && reply.notice && run->answer->notices++ == 0)
        snprintf(run->answer->notice.text, sizeof run->answer->notice.text, "%s", reply.notice);
    made_hits_release(&made);
    backend_answer_release(&reply);
    return is_answered ? TD_OK : event_inputs_explain(&run->file, run->path, error);
}

/* If the model refuses one event of several, the others are still answered. A file that cannot be read fails
 * as a whole. */
static td_code answer_event(void *context, td_event_file *source, td_error *error)
{
    file_run *run = context;
    td_code code = event_inputs_read(&run->file, source, &run->runner->needs, run->given->tensors, error);
    if (code == TD_OK && run->given->lists)
        code = event_inputs_add_lists(&run->file, source, run->given->lists, run->given->file_count, error);
    run->answer->events = TD_MAX(source->count, 1);
    run->label = source->count > 1 || run->runner->needs.takes == TD_TAKES_TRACKS ? source->label : NULL;
    if (code == TD_OK && source->count <= 1)
        code = run_event(run, error);
    else if (code == TD_OK && td_event_file_explain(source, run_event(run, error), error) != TD_OK)
        td_buffer_append(&run->answer->event_failures, error, sizeof *error);
    event_inputs_release(&run->file);
    return code;
}

static td_code run_file(file_run *run, td_error *error)
{
    TD_TRY(td_visit_events(run->path, answer_event, run, error));
    const file_answer *answer = run->answer;
    if (answer->result.header.failed || answer->result.rows.failed || answer->hits.header.failed ||
        answer->hits.rows.failed || answer->event_failures.failed)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "%s: " TD_OUT_OF_MEMORY_TEXT, run->path);
    return TD_OK;
}

void file_answer_make(file_answer *answer, backend *runner, const char *path, const given_inputs *given,
                      const answer_form *form)
{
    file_run run = {runner, path, form, given, .answer = answer};
    answer->events = 1;
    answer->failure.code = run_file(&run, &answer->failure);
}

void file_answer_release(file_answer *answer)
{
    td_buffer_free(&answer->result.header);
    td_buffer_free(&answer->result.rows);
    td_buffer_free(&answer->hits.header);
    td_buffer_free(&answer->hits.rows);
    td_buffer_free(&answer->event_failures);
}
