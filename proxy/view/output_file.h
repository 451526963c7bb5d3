/* Sends stdout to a file that readers see either as it was or whole. A failure is fatal. */
#pragma once

void hp_output_file_begin(const char *path); /* NULL and "-" leave stdout alone. */
void hp_output_file_end(void);
