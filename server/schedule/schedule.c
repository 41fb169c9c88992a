#include "server/schedule/schedule.h"

#include "server/schedule/batches.h"
#include "server/schedule/reruns.h"

td_code td_schedule_init(td_schedule *schedule, const td_schedule_settings *settings,
                         const td_devices *devices, td_error *error)
{
    *schedule =
        (td_schedule){.settings = *settings, .next_deadline_us = TD_NEVER, .next_hang_check_us = TD_NEVER};
    TAILQ_INIT(&schedule->waitlists);
    TAILQ_INIT(&schedule->reruns);
    TAILQ_INIT(&schedule->ended);
    TD_TRY(td_executors_init(&schedule->executors, devices, settings->max_batch, error));
    return td_suspects_init(&schedule->suspects, &schedule->executors, settings->max_batch,
                            settings->max_batch_us, error);
}

void td_schedule_release(td_schedule *schedule)
{
    td_suspects_release(&schedule->suspects);
    td_executors_release(&schedule->executors);
}

int64_t td_schedule_advance(td_schedule *schedule, int64_t now_us)
{
    if (now_us >= schedule->next_hang_check_us)
        td_schedule_find_hangs(schedule, now_us);
    if (now_us >= schedule->next_deadline_us || schedule->closed.code != TD_OK)
        td_schedule_end_unwanted(schedule, now_us);
    schedule->reconsider_us = TD_NEVER;
    do {
        const td_executor *kept_idle = td_schedule_start_reruns(schedule, now_us);
        schedule->reruns_grew = false;
        td_schedule_start_batches(schedule, kept_idle, now_us);
    } while (schedule->reruns_grew);
    return TD_MIN(schedule->reconsider_us, TD_MIN(schedule->next_deadline_us, schedule->next_hang_check_us));
}
