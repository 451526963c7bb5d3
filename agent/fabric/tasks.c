#include "agent/fabric/tasks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/fabric.h"
#include "system/installation.h"
#include "system/talk.h"

int hp_fabric_main(char **argv)
{
    Hp__Fabric *earlier = NULL;
    char requests[4096];

    (void)argv;
    while (read(STDIN_FILENO, requests, sizeof requests) > 0) {
        Hp__Fabric *fabric = hp_fabric_read(HP_SYSFS, HP_FABRIC_TRAFFIC | HP_FABRIC_ERRORS);
        if (earlier)
            hp_fabric_compare(fabric, earlier);
        hp_message_free(earlier);
        earlier = fabric;
        hp_talk_send(STDOUT_FILENO, HP_MESSAGE(FABRIC, fabric, fabric));
    }
    hp_message_free(earlier);
    return 0;
}

int hp_echo_main(char **argv)
{
    char *path = hp_private_path("hproxy-echo");

    execl(path, "hproxy-echo", argv[1], (char *)NULL);
    fprintf(stderr, "cannot run %s: %s; install hproxy's RDMA part there\n", path, strerror(errno));
    free(path);
    return 1;
}
