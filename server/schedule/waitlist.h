/* A waitlist holds the jobs that wait for one version of one model. It groups them into flows, one for each
 * client and priority. Flows of equal priority take turns, so a client that sends much cannot starve
 * others. */
#ifndef TD_SERVER_SCHEDULE_WAITLIST_H
#define TD_SERVER_SCHEDULE_WAITLIST_H

#include "server/schedule/job.h"
#include "server/schedule/pace.h"
#include "src/device/open.h"

/* A number of waiting jobs, and the sum of their `bytes`. */
typedef struct {
    size_t events, bytes;
} td_holding;

/* The jobs that one client has in a waitlist at one priority. A flow is freed when its last job leaves. */
typedef struct td_flow {
    uint64_t client, priority;
    td_job_list jobs;         /* oldest first */
    td_holding *client_total; /* the client's jobs in this waitlist at all priorities; its flows share this */
    TAILQ_ENTRY(td_flow) link;
} td_flow;

/* The owner calls td_waitlist_init and sets `optional_inputs` and `linear_cost`. From then until its last job
 * has ended, only the schedule may change the waitlist. */
struct td_waitlist {
    const char *model_name;   /* borrowed; after a reload, the old and the new version have the same name */
    uint64_t model_digest;    /* the hash of the model's settings and files */
    uint32_t optional_inputs; /* bit N is set if the model's input N is optional */
    bool linear_cost;         /* the model's time grows only with an event's size, so a small one is quick */
    TAILQ_HEAD(td_flow_list, td_flow) flows; /* highest priority first, then in the order of their turns */
    td_holding total;                        /* of all the waiting jobs */
    int64_t rows;                            /* of all the waiting jobs */

    size_t running;          /* the model's jobs that are in batches now */
    double device_time_us;   /* the device time charged to the model; the waitlist with least goes first */
    uint64_t tried_in_round; /* the last search for a batch to start that tried this waitlist */
    td_pace paces[TD_MAX_DEVICES]; /* by the device's index */
    TAILQ_ENTRY(td_waitlist) link;
};

/* Makes an empty waitlist. It holds no memory while it is empty, so nothing needs releasing. */
void td_waitlist_init(td_waitlist *waitlist, const char *model_name, uint64_t model_digest);
/* Adds a job to the end of its flow in `job->waitlist`. Returns false if memory has run out. */
bool td_waitlist_add(td_job *job);
/* Takes a waiting job out of `job->waitlist`. */
void td_waitlist_remove(td_job *job);
/* Moves a waiting job's flow behind the other flows of its priority. */
void td_waitlist_end_turn(const td_job *job);

/* Returns the job whose turn it is, or NULL if the waitlist is empty. */
td_job *td_waitlist_next(const td_waitlist *waitlist);
/* Returns the oldest job of a lower priority (a larger number) than `priority`, or NULL if there is none. */
td_job *td_waitlist_oldest_below(const td_waitlist *waitlist, uint64_t priority);
/* Returns what the job's client has in the job's waitlist at all priorities, or NULL if it has nothing. */
td_holding *td_waitlist_client_total(const td_job *job);

#endif
