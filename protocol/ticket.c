/* What the login that started this node has earned: a secret, and the base that its commands start from. */
#include <string.h>

#include "protocol/node_private.h"

#define FIRST_USE_WITHIN (120 * HP_SECOND)

void hp_ticket_issue(struct hp_node *node, const uint8_t *secret)
{
    node->ticket.id = node->io.random(node->io.context) | 1;
    memcpy(node->ticket.secret, secret, sizeof node->ticket.secret);
}

void hp_ticket_validate(struct hp_node *node, const Hp__Base *base, hp_time lifetime)
{
    Hp__Base *old = node->ticket.base, merged = *base;

    if (old) { /* A renewal's variables name a session that is about to close. */
        merged.environment = old->environment;
        merged.n_environment = old->n_environment;
    }
    node->ticket.base = hp_message_copy(&merged);
    hp_message_free(old);
    node->ticket.expires = node->clock + lifetime;
}

Hp__Contact hp_ticket_contact(struct hp_node *node)
{
    Hp__Contact contact = HP__CONTACT__INIT;

    contact.incarnation = node->incarnation;
    contact.pid = node->pid;
    contact.socket = node->socket;
    contact.machine = node->host;
    contact.ticket = node->ticket.id;
    contact.secret = (ProtobufCBinaryData){ .data = node->ticket.secret, .len = sizeof node->ticket.secret };
    return contact;
}

bool hp_ticket_is_expected(const struct hp_node *node)
{
    return node->ticket.id != 0 && !node->ticket.used && node->timers.now < FIRST_USE_WITHIN;
}
