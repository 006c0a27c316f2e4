/* The user's command that power-cycles a board. */
#pragma once

/* Returns once it has ended, and fails if it did. It gets neither our stdin nor our stdout. */
void reset_board_with(const char *command);
