/* Commands that pipetop cannot watch by starting them, and what to run instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* False if there is nothing to say of that NULL-terminated command. */
bool advice_for_command(char *const *command, char *out, size_t size);

/* Appends a word as a shell would need it typed. */
void advice_quote(char *out, size_t size, const char *word);
