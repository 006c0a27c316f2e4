/* Sends the host what the program made or changed. */
#pragma once

/* From the service CPU, after the program has stopped. */
void returned_files_send(void);
