/* The board of workload nqueens, shared with its peers in C and C++. */
#ifndef SB_WORKLOADS_BOARD_H
#define SB_WORKLOADS_BOARD_H

#include <stdbool.h>
#include <stdint.h>

enum { SB_BOARD_MAX_SIDE = 16 };

typedef struct {
    uint8_t columns[SB_BOARD_MAX_SIDE];
    int rows, side;
} sb_board;

static inline bool sb_board_is_safe(const sb_board *position, int column) {
    for (int row = 0; row < position->rows; row++) {
        int across = position->columns[row] - column, down = position->rows - row;
        if (across == 0 || across == down || across == -down)
            return false;
    }
    return true;
}

static inline void sb_board_add_queen(sb_board *next, const sb_board *position, int column) {
    *next = *position;
    next->columns[next->rows++] = (uint8_t)column;
}

#endif
