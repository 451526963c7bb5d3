#include "agent/bootstrap/seal.h"

#include <openssl/cms.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/x509.h>
#include <stdlib.h>
#include <string.h>

static EVP_PKEY *own_key;

static EVP_PKEY *make_key(void)
{
    EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_id(EVP_PKEY_EC, NULL);
    EVP_PKEY *key = NULL;

    if (maker && EVP_PKEY_keygen_init(maker) > 0 &&
        EVP_PKEY_CTX_set_ec_paramgen_curve_nid(maker, NID_X9_62_prime256v1) > 0)
        EVP_PKEY_keygen(maker, &key);
    EVP_PKEY_CTX_free(maker);
    return key;
}

const char *hp_seal_public_key(void)
{
    static char *text;
    uint8_t *der = NULL;

    if (own_key || !(own_key = make_key()))
        return text;
    int size = i2d_PUBKEY(own_key, &der);
    text = size > 0 ? OPENSSL_buf2hexstr(der, size) : NULL;
    OPENSSL_free(der);
    return text;
}

/* Takes `content`, and frees it. */
static bool replace_secret(Hp__Contact *contact, BIO *content, bool is_good)
{
    char *bytes = NULL;
    long size = is_good ? BIO_get_mem_data(content, &bytes) : 0;

    free(contact->secret.data);
    contact->secret = (ProtobufCBinaryData){ 0 };
    if (size > 0)
        contact->secret =
            (ProtobufCBinaryData){ (size_t)size, memcpy(hp_alloc((size_t)size), bytes, (size_t)size) };
    BIO_free(content);
    ERR_clear_error();
    return size > 0;
}

bool hp_seal_open(Hp__Contact *contact)
{
    const uint8_t *der = contact->secret.data;
    CMS_ContentInfo *envelope = der ? d2i_CMS_ContentInfo(NULL, &der, (long)contact->secret.len) : NULL;
    BIO *plain = hp_allocated(BIO_new(BIO_s_mem()));
    bool opened = envelope && CMS_decrypt(envelope, own_key, NULL, NULL, plain, CMS_BINARY) == 1;

    CMS_ContentInfo_free(envelope);
    return replace_secret(contact, plain, opened);
}

/* CMS wants a recipient's key in a certificate, but reads nothing else of it. */
static X509 *recipient_of(const char *public_key)
{
    long size = 0;
    uint8_t *der = OPENSSL_hexstr2buf(public_key, &size);
    EVP_PKEY *key = der ? d2i_PUBKEY(NULL, &(const uint8_t *){ der }, size) : NULL;
    X509 *recipient = hp_allocated(X509_new());

    if (key)
        X509_set_pubkey(recipient, key);
    EVP_PKEY_free(key);
    OPENSSL_free(der);
    return recipient;
}

bool hp_seal(Hp__Contact *contact, const char *public_key)
{
    STACK_OF(X509) *recipients = hp_allocated(sk_X509_new_null());
    BIO *plain = BIO_new_mem_buf(contact->secret.data, (int)contact->secret.len);
    BIO *sealed = hp_allocated(BIO_new(BIO_s_mem()));

    sk_X509_push(recipients, recipient_of(public_key));
    CMS_ContentInfo *envelope = plain ? CMS_encrypt(recipients, plain, EVP_aes_256_cbc(), CMS_BINARY) : NULL;
    bool written = envelope && i2d_CMS_bio(sealed, envelope) == 1;
    CMS_ContentInfo_free(envelope);
    BIO_free(plain);
    sk_X509_pop_free(recipients, X509_free);
    return replace_secret(contact, sealed, written);
}
