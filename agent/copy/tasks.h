/* A host's part in `hproxy copy`. */
#pragma once

int hp_copy_main(char **argv);   /* Reads an Order and an archive, and writes a Reply. */
int hp_unmark_main(char **argv); /* DESTINATION MARKER: removes the marker of destination.h. */
int hp_gather_main(char **argv); /* SOURCE...: writes their archive. */
