/* pmi-exchange: puts an address, passes a barrier, and gets and checks every rank's. It speaks PMI-1's wire
 * protocol itself, as MPICH does, so that any launcher is timed with the same client. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADDRESS "%064d"

static int number_in(const char *variable)
{
    const char *text = getenv(variable);

    return text ? (int)strtol(text, NULL, 10) : -1;
}

/* Returns the word that follows `wanted` in the answer. */
__attribute__((format(printf, 3, 4))) static const char *ask(int fd, const char *wanted, const char *format,
                                                             ...)
{
    static char line[1024];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    ssize_t got = write(fd, line, (size_t)length) == length ? read(fd, line, sizeof line - 1) : 0;
    line[got > 0 ? got : 0] = '\0';
    char *word = strstr(line, wanted);
    if (!word) {
        fprintf(stderr, "pmi-exchange: wanted %s, got \"%s\"\n", wanted, line);
        exit(EXIT_FAILURE);
    }
    word += strlen(wanted);
    word[strcspn(word, " \n")] = '\0';
    return word;
}

int main(void)
{
    int fd = number_in("PMI_FD"), rank = number_in("PMI_RANK"), size = number_in("PMI_SIZE");
    char name[256], address[80];

    ask(fd, "rc=0", "cmd=init pmi_version=1 pmi_subversion=1\n");
    snprintf(name, sizeof name, "%s", ask(fd, " kvsname=", "cmd=get_my_kvsname\n"));
    ask(fd, "rc=0", "cmd=put kvsname=%s key=address-%d value=" ADDRESS "\n", name, rank, rank);
    ask(fd, "barrier_out", "cmd=barrier_in\n");
    for (int other = 0; other < size; other++) {
        snprintf(address, sizeof address, "value=" ADDRESS, other);
        ask(fd, address, "cmd=get kvsname=%s key=address-%d\n", name, other);
    }
    ask(fd, "finalize_ack", "cmd=finalize\n");
    return EXIT_SUCCESS;
}
