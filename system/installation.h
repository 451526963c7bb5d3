/* Where the other files of this installation are. They are found from the running program in bin, so the
 * tree can move. The caller frees each path; the file may be absent. */
#pragma once

char *hp_public_path(const char *name);  /* In bin: "hproxy-agent". */
char *hp_private_path(const char *name); /* In libexec/hproxy: "rdma.so". */
