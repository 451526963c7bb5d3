#include "system/prompt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "system/agent_socket.h"
#include "system/os.h"

int hp_prompt_listen(char name[HP_PROMPT_NAME_SIZE])
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    /* Given no name, the kernel picks a free one of five digits. */
    if (bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) < 0)
        hp_close(&fd);
    snprintf(name, HP_PROMPT_NAME_SIZE, "%.5s", fd < 0 ? "" : address.sun_path + 1);
    return fd;
}

bool hp_prompt_take(int listener, struct hp_prompt *prompt)
{
    struct hp_buffer received = { 0 };
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    bool taken = fd >= 0 && hp_peer_is_us(fd) && hp_read_all(fd, &received) == 0 && received.length > 0;

    if (taken) {
        const char *text = hp_buffer_text(&received);
        *prompt = (struct hp_prompt){ (enum hp_prompt_kind)text[0], hp_strdup(text + 1), fd };
    } else {
        hp_close(&fd);
    }
    hp_buffer_free(&received);
    return taken;
}

/* The answer goes with its NUL, which tells an empty one from none. */
void hp_prompt_end(struct hp_prompt *prompt, const char *answer)
{
    if (answer)
        send(prompt->asker, answer, strlen(answer) + 1, MSG_NOSIGNAL);
    hp_close(&prompt->asker);
    free(prompt->text);
}

char *hp_prompt_ask(const char *name, enum hp_prompt_kind kind, const char *text)
{
    char *question = hp_format("%c%s", kind, text), *answer = hp_alloc(HP_LONGEST_ANSWER + 2);
    int fd = hp_agent_socket_connect(name);
    ssize_t got = 0;

    if (fd >= 0 && send(fd, question, strlen(question), MSG_NOSIGNAL) > 0 && shutdown(fd, SHUT_WR) == 0)
        got = recv(fd, answer, HP_LONGEST_ANSWER + 1, MSG_WAITALL);
    hp_close(&fd);
    free(question);
    if (got > 0 && answer[got - 1] == '\0')
        return answer;
    hp_prompt_forget(answer);
    return NULL;
}

void hp_prompt_forget(char *answer)
{
    if (answer)
        explicit_bzero(answer, strlen(answer));
    free(answer);
}
