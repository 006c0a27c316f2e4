/* A console behind a command, such as ipmitool or ssh. */
#pragma once

/* Starts `sh -c COMMAND` and returns our end of its stdin and stdout. Its stderr is ours. */
int command_open(const char *command);

/* Ends the command, if there is one. Close the descriptor first. Also runs at exit. */
void command_end(void);
