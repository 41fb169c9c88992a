#include "server/schedule/line.h"

#include <stdlib.h>

void td_line_init(td_line *line, const char *model_name, uint64_t model_digest)
{
    *line = (td_line){model_name, model_digest};
    TAILQ_INIT(&line->flows);
}

static void insert_behind_equals(td_line *line, td_flow *flow)
{
    td_flow *ahead = TAILQ_LAST(&line->flows, td_flow_list);
    while (ahead && ahead->priority > flow->priority)
        ahead = TAILQ_PREV(ahead, td_flow_list, link);
    if (ahead)
        TAILQ_INSERT_AFTER(&line->flows, ahead, flow, link);
    else
        TAILQ_INSERT_HEAD(&line->flows, flow, link);
}

td_share *td_line_client_share(const td_job *job)
{
    for (const td_flow *flow = TAILQ_FIRST(&job->line->flows); flow; flow = TAILQ_NEXT(flow, link))
        if (flow->client == job->client)
            return flow->client_share;
    return NULL;
}

static td_flow *find_flow(const td_job *job)
{
    td_flow *flow = TAILQ_FIRST(&job->line->flows);
    while (flow && (flow->client != job->client || flow->priority != job->priority))
        flow = TAILQ_NEXT(flow, link);
    return flow;
}

bool td_line_add(td_job *job)
{
    td_line *line = job->line;
    td_flow *flow = find_flow(job);
    if (!flow) {
        flow = malloc(sizeof *flow);
        td_share *share = td_line_client_share(job);
        if (flow && !share)
            share = calloc(1, sizeof *share);
        if (!flow || !share) {
            free(flow);
            return false;
        }
        *flow = (td_flow){job->client, job->priority, TAILQ_HEAD_INITIALIZER(flow->jobs), share};
        insert_behind_equals(line, flow);
    }
    TAILQ_INSERT_TAIL(&flow->jobs, job, link);
    job->flow = flow;
    *flow->client_share = (td_share){flow->client_share->events + 1, flow->client_share->bytes + job->bytes};
    line->share = (td_share){line->share.events + 1, line->share.bytes + job->bytes};
    line->rows += td_job_rows(job);
    return true;
}

void td_line_remove(td_job *job)
{
    td_line *line = job->line;
    td_flow *flow = job->flow;
    TAILQ_REMOVE(&flow->jobs, job, link);
    job->flow = NULL;
    *flow->client_share = (td_share){flow->client_share->events - 1, flow->client_share->bytes - job->bytes};
    line->share = (td_share){line->share.events - 1, line->share.bytes - job->bytes};
    line->rows -= td_job_rows(job);
    if (flow->client_share->events == 0)
        free(flow->client_share);
    if (TAILQ_EMPTY(&flow->jobs)) {
        TAILQ_REMOVE(&line->flows, flow, link);
        free(flow);
    }
}

void td_line_end_turn(const td_job *job)
{
    TAILQ_REMOVE(&job->line->flows, job->flow, link);
    insert_behind_equals(job->line, job->flow);
}

td_job *td_line_next(const td_line *line)
{
    return TAILQ_EMPTY(&line->flows) ? NULL : TAILQ_FIRST(&TAILQ_FIRST(&line->flows)->jobs);
}

td_job *td_line_oldest_below(const td_line *line, uint64_t priority)
{
    td_job *oldest = NULL;
    for (const td_flow *flow = TAILQ_LAST(&line->flows, td_flow_list); flow && flow->priority > priority;
         flow = TAILQ_PREV(flow, td_flow_list, link)) {
        td_job *job = TAILQ_FIRST(&flow->jobs);
        if (!oldest || job->queued_us < oldest->queued_us)
            oldest = job;
    }
    return oldest;
}
