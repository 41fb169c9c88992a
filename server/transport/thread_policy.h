/* How Linux schedules the threads that serve connections. */
#ifndef TD_SERVER_TRANSPORT_THREAD_POLICY_H
#define TD_SERVER_TRANSPORT_THREAD_POLICY_H

#include "server/schedule/job.h"

/* Call this for each job that a worker has run. While tiny events come in batches, this thread takes Linux's
 * SCHED_BATCH policy. It then waits for a busy core instead of interrupting it on each wake-up, and handles
 * several events for one switch. A lone or large event restores the usual policy. A policy that an operator
 * has set is left alone. */
void td_adapt_thread_policy(const td_job *job);

#endif
