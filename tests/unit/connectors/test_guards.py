"""The fixture `names` stands in for the resolver, and fails a test that would connect to anything but loopback."""

import asyncio
import logging
import sys

import pytest
from werkzeug.wrappers import Response

from hack.kafka import free_ports
from tests.unit.connectors.servers import ACCESS_KEY, SECRET_KEY, Server, hanging
from tidewheel.ports.connectors import ObjectExistsRequest, PollRequest, StreamSource

KINDS = ("kafka", "dis", "s3")
KEYS = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY, "projectId": "project"}


def at(host, port=9, **changes):
    """A Secret that serves for every kind."""
    return {"bootstrapServers": f"{host}:{port}", "endpoint": f"http://{host}:{port}", **KEYS, **changes}


@pytest.mark.parametrize("kind", KINDS)
def test_link_local_addresses_are_refused_however_written(asker, names, kind):
    names.update({"named.localhost": ["169.254.0.7"], "mixed.localhost": ["127.0.0.1", "fe80::7"]})
    numbers = ["169.254.0.7", "2851995655", "0xa9fe0007", "[fe80::7]", "[::ffff:169.254.0.7]", "[64:ff9b::a9fe:7]"]
    for host in [*numbers, "100.100.100.200", "[fd00:ec2::254]", "named.localhost", "mixed.localhost"]:
        assert asker.ask(kind, at(host)).reason == "AddressRefused", host


def test_the_name_of_a_virtual_hosted_bucket_is_checked(asker, names):
    names["raw.localhost"] = ["169.254.0.7"]
    assert asker.ask("s3", at("localhost", addressingStyle="Virtual")).reason == "AddressRefused"


@pytest.mark.parametrize("kind", KINDS)
def test_a_name_that_changes_after_the_check_leads_nowhere(asker, names, kind):
    class Changing(list):
        def __iter__(self):
            names["turncoat.localhost"] = ["169.254.0.7"]
            return super().__iter__()

    names["turncoat.localhost"] = Changing(["127.0.0.1"])
    assert asker.ask(kind, at("turncoat.localhost", *free_ports(1))).reason in ("AddressRefused", "Unreachable")


@pytest.mark.parametrize("kind", ["dis", "s3"])
@pytest.mark.parametrize("status", [301, 302, 307])
def test_no_redirect_is_followed(asker, kind, status):
    with (
        Server(lambda request: Response()) as elsewhere,
        Server(lambda request: Response(status=status, headers={"Location": elsewhere.url})) as server,
    ):
        assert asker.ask(kind, server.secret()).reason == "Redirected"
        assert (len(server.requests), elsewhere.requests) == (1, [])


@pytest.fixture
def environment(monkeypatch, tmp_path):
    """Gives the operator an identity, proxies and endpoints of its own, none of which may be used."""
    (tmp_path / "netrc").write_text("default login operators-own password operators-own\n")
    (tmp_path / "token").write_text("operators-own")
    with Server(lambda request: Response(status=500)) as elsewhere:
        secrets = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION"]
        secrets += ["HUAWEICLOUD_SDK_AK", "HUAWEICLOUD_SDK_SK", "HUAWEICLOUD_SDK_SECURITY_TOKEN", "AWS_ROLE_ARN"]
        places = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "AWS_PROXY_URL", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"]
        places += ["AWS_METADATA_ENDPOINT", "AWS_ENDPOINT_URL_STS"]
        variables = {**dict.fromkeys(secrets, "operators-own"), **dict.fromkeys(places, elsewhere.url)}
        variables |= {"NETRC": tmp_path / "netrc", "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "token"}
        for name, value in {**variables, "AWS_SKIP_SIGNATURE": "true"}.items():
            monkeypatch.setenv(name, str(value))
        yield
        assert elsewhere.requests == []


def test_the_environment_has_no_say(asker, store, dis, environment):
    assert asker.object_exists(store.secret(region=None), f"s3://{store.bucket('x')}/x") is True
    assert asker.poll("dis", dis.secret(), dis.create()).extents
    assert "operators-own" not in "".join(str(request.headers) for request in store.requests + dis.requests)


def test_the_environment_cannot_take_s3_past_the_guards(asker, monkeypatch):
    for name in ("NO_PROXY", "no_proxy", "AWS_PROXY_EXCLUDES"):
        monkeypatch.setenv(name, "127.0.0.1")
    with Server(lambda request: Response(status=307, headers={"Location": "/again"})) as server:
        assert asker.ask("s3", server.secret()).reason == "Redirected"


@pytest.mark.parametrize(
    ("kind", "changes", "told"),
    [
        *[(k, {key: v}, f"{key} is missing") for k in ("s3", "dis") for key in list(KEYS)[:2] for v in (None, "\n")],
        ("dis", {"projectId": None}, "projectId is missing"),
        ("s3", {"endpoint": None}, "endpoint is missing"),
        ("s3", {"endpoint": "http://me:hunter2@localhost"}, "endpoint must be"),
        ("s3", {"endpoint": "http://localhost/raw"}, "endpoint must be"),
        ("dis", {"endpoint": "ftp://localhost"}, "endpoint must be"),
        ("s3", {"secretKey": "hunter2\nmore"}, "secretKey holds a line break"),
        ("s3", {"secretKey": b"\xffhunter2"}, "secretKey is not UTF-8"),
        ("s3", {"addressingStyle": "dns"}, "addressingStyle must be one of Path, Virtual"),
        ("kafka", {"ca.crt": "hunter2"}, "ca.crt holds no certificate"),
        ("kafka", {"bootstrapServers": None}, "bootstrapServers is missing"),
        ("kafka", {"bootstrapServers": "localhost:port"}, "bootstrapServers must be HOST:PORT"),
        ("kafka", {"bootstrapServers": "me:hunter2@localhost:9"}, "bootstrapServers must be HOST:PORT"),
        ("kafka", {"securityProtocol": "TLS"}, "securityProtocol must be one of"),
        ("kafka", {"securityProtocol": "SASL_SSL", "username": "me"}, "password is missing"),
        ("kafka", {"securityProtocol": "SSL", "password": "hunter2"}, "need securityProtocol SASL_SSL"),
        ("kafka", {"username": "me", "password": "hunter2", "saslMechanism": "GSSAPI"}, "saslMechanism must be one of"),
        ("kafka", {"securityProtocol": "SSL", "verifyHostname": "false"}, "false only with ca.crt"),
        ("kafka", {"verifyHostname": "no"}, "verifyHostname must be one of true, false"),
        ("kafka", {"tls.key": "hunter2"}, "tls.crt and tls.key must be given together"),
        ("kafka", {"tls.crt": "hunter2", "tls.key": "hunter2"}, "a certificate and its unencrypted key"),
        ("kafka", {"tls.crt": "x", "tls.key": "hunter2", "securityProtocol": "PLAINTEXT"}, "need securityProtocol SSL"),
    ],
)
def test_a_bad_secret_is_named_and_nothing_is_sent(asker, store, environment, kind, changes, told):
    cause = asker.ask(kind, at("127.0.0.1", store.port, **changes))
    assert cause.reason == "InvalidConnection"
    assert told in cause.message
    assert "hunter2" not in cause.message
    assert store.requests == []


@pytest.mark.parametrize("kind", ["dis", "s3"])
@pytest.mark.parametrize("status", [200, 400, 401, 403, 500])
def test_a_server_that_repeats_the_keys_gets_them_into_no_message_or_log(asker, caplog, capfd, kind, status):
    caplog.set_level(logging.DEBUG)
    with Server(lambda request: Response(f"{SECRET_KEY} {request.headers['Authorization']}", status)) as server:
        reply = asker.object_exists(server.secret(), "s3://raw/*") if kind == "s3" else asker.ask(kind, server.secret())
    shown = f"{reply.message} {caplog.text} {capfd.readouterr()}"
    assert ACCESS_KEY not in shown
    assert SECRET_KEY not in shown


@pytest.mark.parametrize("kind", KINDS)
def test_an_unreachable_server_is_named(asker, kind):
    (port,) = free_ports(1)
    refused, unknown = asker.ask(kind, at("127.0.0.1", port)), asker.ask(kind, at("unknown.localhost"))
    assert refused.reason == unknown.reason == "Unreachable"
    assert f"127.0.0.1:{port} (Connection refused)" in refused.message
    assert "cannot resolve unknown.localhost" in unknown.message


@pytest.mark.parametrize(
    ("kind", "library"), [("kafka", "confluent_kafka"), ("dis", "huaweicloudsdkdis"), ("s3", "botocore.auth")]
)
def test_a_missing_extra_is_named(asker, monkeypatch, kind, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"tidewheel.connectors.{kind}", raising=False)
    cause = asker.ask(kind, at("127.0.0.1"))
    assert cause.reason == "ExtraMissing"
    assert f"extra '{kind}'" in cause.message


def test_trouble_with_the_secret_is_passed_on(asker):
    assert (
        asker.run(asker.connectors.object_exists(ObjectExistsRequest(("space", "absent"), "s3://raw/x", None))).reason
        == "ConnectionNotFound"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_request_ends_though_its_server_never_answers(asker, monkeypatch, kind):
    monkeypatch.setattr("tidewheel.connectors.connectors.TIMEOUT", 0.5)
    with hanging() as server:
        assert asker.ask(kind, at("127.0.0.1", server.port)).reason == "Unreachable"


def test_a_hung_endpoint_keeps_no_other_waiting(asker, dis, store, monkeypatch):
    monkeypatch.setattr("tidewheel.connectors.endpoint.REQUEST_TIMEOUT", 600)
    stream, address = dis.create(), f"s3://{store.bucket('x')}/x"

    def poll(job, connection):
        source = StreamSource("dis", ("space", connection), stream, "group")
        return asker.connectors.poll(PollRequest(("space", job), source, None, {}, 1, {}, None))

    async def scene(server):
        hung = [asyncio.create_task(poll(f"job-{n}", "hung")) for n in range(40)]  # more than any default pool
        hung += [
            asyncio.create_task(asker.connectors.object_exists(ObjectExistsRequest(("space", "hung"), address, None)))
            for _ in range(20)
        ]
        while len(server.requests) < 56:
            assert not any(task.done() for task in hung)
            await asyncio.sleep(0.05)
        assert (await poll("healthy", "dis")).extents
        assert await asker.connectors.object_exists(ObjectExistsRequest(("space", "store"), address, None)) is True
        assert not any(task.done() for task in hung)
        for task in hung:
            task.cancel()
        await asyncio.wait(hung)

    with hanging() as server:
        asker.secrets.update(hung=server.secret(), dis=dis.secret(), store=store.secret())
        asker.run(scene(server))
