#include "server/schedule/waitlist.h"

#include <stdlib.h>

void td_waitlist_init(td_waitlist *waitlist, const char *model_name, uint64_t model_digest)
{
    *waitlist = (td_waitlist){model_name, model_digest};
    TAILQ_INIT(&waitlist->flows);
}

static void insert_behind_equals(td_waitlist *waitlist, td_flow *flow)
{
    td_flow *ahead = TAILQ_LAST(&waitlist->flows, td_flow_list);
    while (ahead && ahead->priority > flow->priority)
        ahead = TAILQ_PREV(ahead, td_flow_list, link);
    if (ahead)
        TAILQ_INSERT_AFTER(&waitlist->flows, ahead, flow, link);
    else
        TAILQ_INSERT_HEAD(&waitlist->flows, flow, link);
}

td_holding *td_waitlist_client_total(const td_job *job)
{
    for (const td_flow *flow = TAILQ_FIRST(&job->waitlist->flows); flow; flow = TAILQ_NEXT(flow, link))
        if (flow->client == job->client)
            return flow->client_total;
    return NULL;
}

static td_flow *find_flow(const td_job *job)
{
    td_flow *flow = TAILQ_FIRST(&job->waitlist->flows);
    while (flow && (flow->client != job->client || flow->priority != job->priority))
        flow = TAILQ_NEXT(flow, link);
    return flow;
}

bool td_waitlist_add(td_job *job)
{
    td_waitlist *waitlist = job->waitlist;
    td_flow *flow = find_flow(job);
    if (!flow) {
        flow = malloc(sizeof *flow);
        td_holding *holding = td_waitlist_client_total(job);
        if (flow && !holding)
            holding = calloc(1, sizeof *holding);
        if (!flow || !holding) {
            free(flow);
            return false;
        }
        *flow = (td_flow){job->client, job->priority, TAILQ_HEAD_INITIALIZER(flow->jobs), holding};
        insert_behind_equals(waitlist, flow);
    }
    TAILQ_INSERT_TAIL(&flow->jobs, job, link);
    job->flow = flow;
    *flow->client_total =
        (td_holding){flow->client_total->events + 1, flow->client_total->bytes + job->bytes};
    waitlist->total = (td_holding){waitlist->total.events + 1, waitlist->total.bytes + job->bytes};
    waitlist->rows += td_job_rows(job);
    return true;
}

void td_waitlist_remove(td_job *job)
{
    td_waitlist *waitlist = job->waitlist;
    td_flow *flow = job->flow;
    TAILQ_REMOVE(&flow->jobs, job, link);
    job->flow = NULL;
    *flow->client_total =
        (td_holding){flow->client_total->events - 1, flow->client_total->bytes - job->bytes};
    waitlist->total = (td_holding){waitlist->total.events - 1, waitlist->total.bytes - job->bytes};
    waitlist->rows -= td_job_rows(job);
    if (flow->client_total->events == 0)
        free(flow->client_total);
    if (TAILQ_EMPTY(&flow->jobs)) {
        TAILQ_REMOVE(&waitlist->flows, flow, link);
        free(flow);
    }
}

void td_waitlist_end_turn(const td_job *job)
{
    TAILQ_REMOVE(&job->waitlist->flows, job->flow, link);
    insert_behind_equals(job->waitlist, job->flow);
}

td_job *td_waitlist_next(const td_waitlist *waitlist)
{
    return TAILQ_EMPTY(&waitlist->flows) ? NULL : TAILQ_FIRST(&TAILQ_FIRST(&waitlist->flows)->jobs);
}

td_job *td_waitlist_oldest_below(const td_waitlist *waitlist, uint64_t priority)
{
    td_job *oldest = NULL;
    for (const td_flow *flow = TAILQ_LAST(&waitlist->flows, td_flow_list); flow && flow->priority > priority;
         flow = TAILQ_PREV(flow, td_flow_list, link)) {
        td_job *job = TAILQ_FIRST(&flow->jobs);
        if (!oldest || job->queued_us < oldest->queued_us)
            oldest = job;
    }
    return oldest;
}
