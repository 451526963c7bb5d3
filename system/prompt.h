/* A question of ssh's on its way to the user, and the answer on its way back. Each has a connection of its
 * own, to a socket that has no file. Both ends check that the peer is this user. All of this blocks. */
#pragma once

#include <stdbool.h>

enum hp_prompt_kind {
    HP_PROMPT_SECRET = 's',
    HP_PROMPT_CHOICE = 'c', /* The answer may be shown. */
    HP_PROMPT_NOTICE = 'n', /* It needs no answer, as when a security key wants a touch. */
};

struct hp_prompt {
    enum hp_prompt_kind kind;
    char *text;
    int asker; /* Hangs up when it no longer waits. */
};

enum { HP_PROMPT_NAME_SIZE = 8 };
int hp_prompt_listen(char name[HP_PROMPT_NAME_SIZE]); /* Returns -1 if it cannot. */

/* Once the listener is readable. After true, hp_prompt_end must follow, with NULL to decline. */
bool hp_prompt_take(int listener, struct hp_prompt *prompt);
void hp_prompt_end(struct hp_prompt *prompt, const char *answer);

/* Returns NULL if nobody listens, or the question is declined. The caller calls hp_prompt_forget. */
char *hp_prompt_ask(const char *name, enum hp_prompt_kind kind, const char *text);
void hp_prompt_forget(char *answer); /* Wipes and frees it. Accepts NULL. */

enum { HP_LONGEST_ANSWER = 1023 }; /* As in ssh. */
