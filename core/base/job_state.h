/* Marks a variable that returns to zero when a job is over. */
#pragma once

#define JOB_STATE __attribute__((section(".bss.job_state")))
