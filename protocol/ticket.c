/* What one login has earned: a secret, and the base that its commands start from. */
#include <stdlib.h>
#include <string.h>

#include "protocol/node_private.h"

#define FIRST_USE_WITHIN (120 * HP_SECOND)

struct hp_ticket *hp_ticket_issue(struct hp_node *node, const uint8_t *secret, const Hp__Base *base,
                                  hp_time lifetime)
{
    struct hp_ticket *ticket = hp_alloc(sizeof *ticket);

    ticket->id = node->io.random(node->io.context);
    ticket->node = node;
    memcpy(ticket->secret, secret, sizeof ticket->secret);
    ticket->base = hp_message_copy(base);
    ticket->issued_at = node->timers.now;
    ticket->expires = node->clock + lifetime;
    ticket->logged_in = true;
    hp_index_add(&node->ticket_index, &ticket->id);
    hp_list_append(&node->tickets, &ticket->entry, ticket);
    return hp_ticket_hold(ticket);
}

struct hp_ticket *hp_ticket_hold(struct hp_ticket *ticket)
{
    ticket->holders++;
    return ticket;
}

void hp_ticket_release(struct hp_ticket *ticket)
{
    if (!ticket || --ticket->holders > 0)
        return;
    hp_index_remove(&ticket->node->ticket_index, &ticket->id);
    hp_list_remove(&ticket->entry);
    hp_message_free(ticket->base);
    free(ticket);
}

void hp_ticket_logged_out(struct hp_ticket *ticket)
{
    ticket->logged_in = false;
    hp_ticket_release(ticket);
}

struct hp_ticket *hp_ticket_find(const struct hp_node *node, uint64_t id)
{
    return hp_index_find(&node->ticket_index, id);
}

Hp__Contact hp_ticket_contact(struct hp_ticket *ticket)
{
    Hp__Contact contact = HP__CONTACT__INIT;

    contact.incarnation = ticket->node->incarnation;
    contact.pid = ticket->node->pid;
    contact.ticket = ticket->id;
    contact.secret = (ProtobufCBinaryData){ .data = ticket->secret, .len = sizeof ticket->secret };
    return contact;
}

bool hp_ticket_has_secret(const struct hp_ticket *ticket, ProtobufCBinaryData secret)
{
    unsigned difference = secret.len != sizeof ticket->secret;

    /* No early exit: the time taken must not tell how much was right. */
    for (size_t i = 0; i < HP_MIN(secret.len, sizeof ticket->secret); i++)
        difference |= (unsigned)(secret.data[i] ^ ticket->secret[i]);
    return difference == 0;
}

bool hp_ticket_is_expected(const struct hp_ticket *ticket)
{
    return ticket->logged_in && !ticket->used &&
           ticket->node->timers.now - ticket->issued_at < FIRST_USE_WITHIN;
}
