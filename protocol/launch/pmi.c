#include "protocol/launch/pmi.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

enum {
    MOST_WORDS = 8,
    LONGEST_MAPPING = 670, /* What MPICH has left of a 1,024-byte line, with the maxima below. */
};

static const struct {
    const char *command, *answer;
} fixed_answers[] = {
    { "get_maxes", "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024\n" },
    { "get_appnum", "cmd=appnum rc=0 appnum=0\n" },
    { "publish_name", "cmd=publish_result rc=1 info=unsupported msg=no_name_service\n" },
    { "unpublish_name", "cmd=unpublish_result rc=1 info=unsupported msg=no_name_service\n" },
    { "lookup_name", "cmd=lookup_result rc=1 info=unsupported msg=no_name_service\n" },
};

struct request {
    char *words[MOST_WORDS];
    size_t count;
};

/* A value may hold spaces, and so runs to the end of the line. */
static struct request split(char *line)
{
    struct request request = { 0 };

    while (*(line += strspn(line, " \t")) && request.count < MOST_WORDS) {
        request.words[request.count++] = line;
        line += hp_after(line, "value=") ? strlen(line) : strcspn(line, " \t");
        if (*line)
            *line++ = '\0';
    }
    return request;
}

static const char *field(const struct request *request, const char *name)
{
    const char *value = hp_variable(request->words, request->count, name);

    return value ? value : "";
}

static void answer_with(struct hp_buffer *answer, const char *beginning, const char *value)
{
    hp_buffer_add_text(answer, beginning);
    hp_buffer_add_text(answer, value);
    hp_buffer_add_text(answer, "\n");
}

static void get(const struct hp_pmi *pmi, const char *key, struct hp_buffer *answer)
{
    const char *value = hp_space_get(pmi->space, pmi->local, key);

    if (value && !strchr(value, '\n'))
        answer_with(answer, "cmd=get_result rc=0 msg=success value=", value);
    else
        answer_with(answer, "cmd=get_result rc=-1 msg=", value ? "value_of_many_lines" : "no_such_key");
}

static enum hp_pmi_outcome put(struct hp_pmi *pmi, const struct request *request, struct hp_buffer *answer,
                               struct hp_error *error)
{
    struct hp_error refusal = { 0 };

    if (hp_space_put(pmi->space, pmi->local, field(request, "key"), field(request, "value"), &refusal) < 0) {
        hp_fail(error, refusal.code, "made a PMI put that was refused: %s", refusal.why);
        return HP_PMI_ENDS_JOB;
    }
    hp_buffer_add_text(answer, "cmd=put_result rc=0 msg=success\n");
    return HP_PMI_ANSWERED;
}

static void init(struct hp_pmi *pmi, const struct request *request, struct hp_buffer *answer)
{
    pmi->in_use = strcmp(field(request, "pmi_version"), "1") == 0;
    answer_with(answer, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=", pmi->in_use ? "0" : "-1");
}

static enum hp_pmi_outcome abort_job(struct hp_pmi *pmi, const char *code_text, struct hp_error *error)
{
    long code = *code_text ? strtol(code_text, NULL, 10) : 1;

    if (code == 0 || (uint8_t)code != 0) /* 256 must not read as success. */
        pmi->status = (uint8_t)code;
    hp_fail(error, HP__CODE__ABORTED, "called MPI_Abort with code %ld", code);
    return HP_PMI_ENDS_JOB;
}

static enum hp_pmi_outcome answer_from_table(const struct request *request, struct hp_buffer *answer,
                                             struct hp_error *error)
{
    for (size_t i = 0; i < HP_COUNT(fixed_answers); i++) {
        if (strcmp(field(request, "cmd"), fixed_answers[i].command) == 0) {
            hp_buffer_add_text(answer, fixed_answers[i].answer);
            return HP_PMI_ANSWERED;
        }
    }
    if (strcmp(field(request, "mcmd"), "spawn") == 0)
        hp_fail(error, HP__CODE__USAGE, "called MPI_Comm_spawn, which hproxy launch cannot do; use mpirun");
    else
        hp_fail(error, HP__CODE__USAGE, "wrote \"%.60s\" to PMI_FD, which is no request of PMI-1",
                request->count > 0 ? request->words[0] : "");
    return HP_PMI_ENDS_JOB;
}

enum hp_pmi_outcome hp_pmi_serve(struct hp_pmi *pmi, char *line, struct hp_buffer *answer,
                                 struct hp_error *error)
{
    struct request request = split(line);
    const char *command = field(&request, "cmd");

    pmi->status = HP_BROKEN_JOB_STATUS;
    if (strcmp(command, "get") == 0) {
        get(pmi, field(&request, "key"), answer);
    } else if (strcmp(command, "put") == 0) {
        return put(pmi, &request, answer, error);
    } else if (strcmp(command, "barrier_in") == 0) {
        return HP_PMI_WANTS_BARRIER;
    } else if (strcmp(command, "init") == 0) {
        init(pmi, &request, answer);
    } else if (strcmp(command, "get_my_kvsname") == 0) {
        answer_with(answer, "cmd=my_kvsname rc=0 kvsname=", pmi->job_name);
    } else if (strcmp(command, "get_universe_size") == 0) {
        hp_buffer_add_format(answer, "cmd=universe_size rc=0 size=%zu\n", pmi->size);
    } else if (strcmp(command, "finalize") == 0) {
        pmi->in_use = false;
        hp_buffer_add_text(answer, "cmd=finalize_ack rc=0\n");
    } else if (strcmp(command, "abort") == 0) {
        return abort_job(pmi, field(&request, "exitcode"), error);
    } else {
        return answer_from_table(&request, answer, error);
    }
    return HP_PMI_ANSWERED;
}

void hp_pmi_pass_barrier(struct hp_buffer *answer)
{
    hp_buffer_add_text(answer, "cmd=barrier_out rc=0\n");
}

static size_t run_length(const uint32_t *items, size_t count)
{
    size_t length = 1;

    while (length < count && items[length] == items[0])
        length++;
    return length;
}

/* Each block is (FIRST HOST, HOSTS, RANKS ON EACH). All are written out: Intel MPI repeats none. */
char *hp_pmi_process_mapping(const uint32_t *rank_hosts, size_t size)
{
    struct hp_buffer text = { 0 };

    hp_buffer_add_text(&text, "(vector");
    for (size_t at = 0; at < size && text.length < LONGEST_MAPPING;) {
        size_t first = rank_hosts[at], each = run_length(rank_hosts + at, size - at), hosts = 0;
        do {
            at += each;
            hosts++;
        } while (at < size && rank_hosts[at] == first + hosts &&
                 run_length(rank_hosts + at, size - at) == each);
        hp_buffer_add_format(&text, ",(%zu,%zu,%zu)", first, hosts, each);
    }
    hp_buffer_add_text(&text, ")");
    if (text.length <= LONGEST_MAPPING)
        return hp_buffer_text(&text);
    hp_buffer_free(&text);
    return NULL;
}
