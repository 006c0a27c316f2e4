/* Cuts a run into intervals of the job's clock, if its set-up asks for them. */
#pragma once

/* As the gate first opens, on one of the program's CPUs. Later calls do nothing. */
void intervals_begin(void);

/* These two need the kernel lock. The first is for each thread that gets a CPU. */
void intervals_wake(void);
void intervals_stop(void);

/* After the last tallies. */
void intervals_finish(void);
