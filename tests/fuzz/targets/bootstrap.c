/* What the far end of a login prints, on stdout and on stderr alike. The first byte sizes the reads. */
#include <sys/wait.h>

#include "agent/bootstrap/diagnosis.h"
#include "agent/bootstrap/greeting.h"
#include "protocol/ssh_symptoms.h"
#include "proxy/doctor/transcript.h"
#include "tests/fuzz/fuzz.h"

static void check_description(const struct hp_error *error)
{
    char *line = hp_error_describe(error, "host", HP__OUTCOME__NOT_STARTED);

    assert(error->code != HP__CODE__NONE && !strpbrk(line, "\n\r\033"));
    free(line);
}

static void diagnose(struct hp_buffer *output, const char *input, size_t length, int status)
{
    struct hp_buffer errors = { 0 };
    struct hp_error error = { 0 };

    hp_buffer_add(&errors, input, length);
    hp_diagnose_login((enum hp_login_stage)(length % (HP_IN_OUR_COMMAND + 1)), W_EXITCODE(status, 0), output,
                      &errors, &error);
    check_description(&error);
    hp_buffer_free(&errors);
}

void fuzz(char *input, size_t length)
{
    size_t step = (size_t)(uint8_t)*input + 1;
    struct hp_buffer output = { 0 };
    struct hp_transcript transcript = { 0 };
    Hp__Greeting *greeting = NULL;

    for (size_t at = 0; at < length && !greeting; at += step) {
        size_t size = HP_MIN(step, length - at);
        hp_transcript_add(&transcript, HP_STDOUT, (uint8_t *)input + at, size, 0);
        hp_buffer_add(&output, input + at, size);
        greeting = hp_greeting_find(&output);
    }
    if (greeting) {
        struct hp_error error = hp_error_unpack(greeting->failure);
        check_description(&error);
    } else {
        diagnose(&output, input, length, step % 2 ? HP_SSH_FAILED : 1);
    }
    hp_message_free(greeting);
    hp_buffer_free(&output);
    hp_transcript_end(&transcript);
    hp_transcript_free(&transcript);
}
