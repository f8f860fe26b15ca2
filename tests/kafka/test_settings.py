"""Java settings as people write them."""

import base64
import time

import pytest

from ankka_gate.flow.resolve import resolve_topics
from ankka_gate.kafka.connection import topic_connection
from ankka_gate.kafka.settings import UnusableSettingError, translate
from tests.support.objects import cluster, flow, managed, typed
from tests.support.security import OAUTH_MODULE, PLAIN_MODULE

SASL = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
LOGIN = f'sasl.jaas.config={PLAIN_MODULE} required username="app" password="planted";\n'
OAUTH = (
    "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"
    f'sasl.jaas.config={OAUTH_MODULE} required clientId="a" clientSecret="planted" '
    'extension_pool="p";\n'
)
IAM = {
    "security.protocol": "SASL_SSL",
    "sasl.mechanism": "AWS_MSK_IAM",
    "sasl.jaas.config": "software.amazon.msk.auth.iam.IAMLoginModule required;",
    "sasl.client.callback.handler.class": "software.amazon.msk.auth.iam.IAMClientCallbackHandler",
}


def translated(config, brokers="kafka:9092", **own):
    value = typed(flow("shop", managed(connectionConfig=own)))
    (topic,) = resolve_topics(value, {"default": cluster("default", brokers, config)})
    return translate(topic_connection(topic))


@pytest.mark.parametrize(
    ("jaas", "user", "password"),
    [
        ("""M required username='a' password='p"q';""", "a", 'p"q'),
        ('M required \\\n  username="a" /* who */ \\\n  password="x;y=z$";  ', "a", "x;y=z$"),
        (r'M required username="a" password="back\\\\slash\\"quote";', "a", 'back\\slash"quote'),
        (
            'M required username="$ConnectionString" password="Endpoint=sb://a/;Key=b=";',
            "$ConnectionString",
            "Endpoint=sb://a/;Key=b=",
        ),
    ],
)
def test_jaas_is_unescaped_twice(jaas, user, password):
    config = translated(f"{SASL}sasl.jaas.config={jaas}").config
    assert (config["sasl.username"], config["sasl.password"]) == (user, password)


def test_untidy_text_gives_the_clean_settings():
    untidy = "\ufeffsecurity.protocol = sasl_ssl  \r\n# note\r\nsasl.mechanism: PLAIN\t\r\n" + LOGIN
    assert translated(untidy).config == translated(SASL + LOGIN).config


def test_only_known_keys_reach_librdkafka():
    others = (
        "plugin.library.paths=/a.so\nsasl.kerberos.kinit.cmd=true\nssl.engine.location=/a.so\nacks=all\n"
        "value.serializer=a.B\nschema.registry.url=x\nbasic.auth.user.info=a:b\nssl.protocol=TLS\n"
        "ssl.endpoint.identification.algorithm=\nconnections.max.idle.ms=-1\n"
    )
    assert translated(SASL + LOGIN + others).config == {
        "bootstrap.servers": "kafka:9092",
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "PLAIN",
        "sasl.username": "app",
        "sasl.password": "planted",
        "ssl.endpoint.identification.algorithm": "none",
        "connections.max.idle.ms": "0",
    }


@pytest.mark.parametrize(
    ("config", "own", "words"),
    [
        ("security.protocol=SASL_SSL", {}, "sasl.mechanism is Kerberos"),
        (
            SASL + LOGIN + "sasl.login.callback.handler.class=a.B",
            {},
            "sasl.login.callback.handler.class names",
        ),
        (
            SASL + LOGIN.replace("planted", "${file:/a:planted}"),
            {},
            "sasl.jaas.config uses a config provider",
        ),
        (SASL + LOGIN.replace(";", ""), {}, "sasl.jaas.config does not end"),
        (SASL + LOGIN + "ssl.truststore.location=/absent.jks", {}, "ssl.truststore.location names"),
        (
            SASL + LOGIN + "ssl.truststore.certificates=planted",
            {},
            "ssl.truststore.certificates is neither",
        ),
        (SASL + LOGIN, {"ssl.truststore.location": __file__}, "only a cluster Secret may"),
        (
            OAUTH,
            {"sasl.oauthbearer.token.endpoint.url": "http://127.0.0.1:1"},
            "only a cluster Secret may",
        ),
        (OAUTH + "sasl.oauthbearer.token.endpoint.url=file:///planted", {}, "not a plain http"),
        ("", IAM, "own AWS identity"),
    ],
)
def test_unusable_setting_is_named_and_its_value_is_not(config, own, words):
    with pytest.raises(UnusableSettingError) as raised:
        translated(config, **own)
    assert words in str(raised.value)
    assert "planted" not in str(raised.value)


@pytest.mark.parametrize("store", ["client.jks", "client.p12"])
def test_wrong_store_password_is_told(stores, store):
    config = "security.protocol=SSL\nssl.keystore.password=x\n"
    config += f"ssl.keystore.location={stores.folder / store}"
    with pytest.raises(UnusableSettingError, match=r"ssl\.keystore\.location .* password is wrong"):
        translated(config)


def test_oauth_extensions_are_passed_on():
    assert translated(
        OAUTH + "sasl.oauthbearer.token.endpoint.url=https://a/t"
    ).sasl_extensions == {"pool": "p"}


def test_msk_token_is_a_url_signed_for_the_brokers_region(monkeypatch):
    # Signing is local, and with these set the signer looks nowhere else.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "EXAMPLEKEYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "example")
    config = "".join(f"{key}={value}\n" for key, value in IAM.items())
    settings = translated(config, "b-1.demo.c1.kafka.eu-west-2.amazonaws.com:9098")

    token = settings.fetch_token()

    url = base64.urlsafe_b64decode(token.value + "==").decode()
    assert settings.config["sasl.mechanism"] == "OAUTHBEARER"
    assert url.startswith("https://kafka.eu-west-2.amazonaws.com/?Action=kafka-cluster%3AConnect")
    assert "X-Amz-Credential=EXAMPLEKEYID" in url
    assert 800 < token.expires_at - time.time() <= 900
