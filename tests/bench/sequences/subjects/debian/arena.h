/* What lwIP needs of its port, in a form that a reset can undo: memory, random numbers and timers. */
void arena_reset(void);
