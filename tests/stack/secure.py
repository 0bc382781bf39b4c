"""Certificates from an authority made for the test, and a broker that also demands them."""

import trustme
from cryptography.hazmat.primitives import serialization

from deploy.local.servers import Kafka

USER, PASSWORD = "slotwise", "a-test-password"


class Certificates:
    def __init__(self, folder):
        authority = trustme.CA()
        self.ca, self.other_ca = folder / "ca.pem", folder / "other-ca.pem"
        authority.cert_pem.write_to_path(self.ca)
        trustme.CA().cert_pem.write_to_path(self.other_ca)
        # Each holds a key and its certificate.
        self.server, self.client = folder / "server.pem", folder / "client.pem"
        for path, name in ((self.server, "127.0.0.1"), (self.client, "slotwise.test")):
            issued = authority.issue_cert(name)
            # Kafka reads only PKCS #8.
            key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
            pkcs8 = key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
            path.write_bytes(pkcs8 + issued.cert_chain_pems[0].bytes())


def secure_kafka(folder, certificates):
    modules = "org.apache.kafka.common.security"
    scram = f"{modules}.scram.ScramLoginModule required;"
    return Kafka(
        folder,
        listeners=("SSL", "SASL_SSL"),
        settings={
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": certificates.server,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": certificates.ca,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            ),
        },
        format_options=[
            f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)
        ],
    )
