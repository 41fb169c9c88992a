/* The jobs that wait for one model. Those of one client and priority are a flow, and flows take turns. */
#ifndef TD_SERVER_SCHEDULE_LINE_H
#define TD_SERVER_SCHEDULE_LINE_H

#include "server/schedule/job.h"
#include "server/schedule/pace.h"
#include "src/device/open.h"

typedef struct {
    size_t events, bytes;
} td_share;

typedef struct td_flow {
    uint64_t client, priority;
    td_job_list jobs;       /* oldest first; never empty */
    td_share *client_share; /* one for all of the client's flows in the line */
    TAILQ_ENTRY(td_flow) link;
} td_flow;

/* Only the queue may touch it, from td_line_init until its last job is done. */
struct td_line {
    const char *model_name; /* which its other versions share */
    uint64_t model_digest;
    uint32_t optional_inputs;                /* a bit for each */
    bool linear_cost;                        /* its kind's: then a small event is sure to be quick */
    TAILQ_HEAD(td_flow_list, td_flow) flows; /* by priority, then by whose turn it is */
    td_share share;
    int64_t rows;

    size_t running;
    double served_us; /* device time, on a clock that all lines share */
    uint64_t tried_in_round;
    td_pace paces[TD_MAX_DEVICES];
    TAILQ_ENTRY(td_line) link;
};

void td_line_init(td_line *line, const char *model_name, uint64_t model_digest);
/* False if memory has run out. */
bool td_line_add(td_job *job);
void td_line_remove(td_job *job);
/* Sends a job's flow behind the others of its priority. */
void td_line_end_turn(const td_job *job);

/* The job whose turn it is, or NULL. */
td_job *td_line_next(const td_line *line);
/* The oldest job whose priority is a number above `priority`, or NULL. */
td_job *td_line_oldest_below(const td_line *line, uint64_t priority);
/* What the job's client has in its line, at all priorities; NULL if nothing. */
td_share *td_line_client_share(const td_job *job);

#endif
