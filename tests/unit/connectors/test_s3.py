import pytest
from werkzeug.wrappers import Response

from tests.unit.connectors.servers import S3, Server
from tidewheel.connectors.connection import Connection
from tidewheel.connectors.s3 import is_virtual_hosted

ODD = "日报/a b+c%20#?&=~[1].csv"
KEYS = ["day=1/_SUCCESS", "day=1/part-0.csv", "day=10/deep/x", "empty/", "hidden/.done", "top", ODD]


def test_objects_and_prefixes(asker, store):
    bucket = store.bucket(*KEYS)
    there = ["day=1/_SUCCESS", "top", ODD, "*", "t*", "top*", "day=1/*", "day=1/part-*", "day=10*", "day=10/d*"]
    there += [f"{ODD[:8]}*", "hidden/.*"]
    absent = ["day=1", "day=1/_SUCC", "to", "day=2/*", "day=1/o*", "day=1/q*", "top/*", "topx*", "empty/*", "day=1/.*"]
    found = {key: asker.object_exists(store.secret(), f"s3://{bucket}/{key}") for key in there + absent}
    assert found == {**dict.fromkeys(there, True), **dict.fromkeys(absent, False)}


def test_a_prefix_is_found_without_walking_the_folder(asker, store):
    bucket = store.bucket("a/1", "a/z")
    assert asker.object_exists(store.secret(), f"s3://{bucket}/a/y*") is False
    assert [request.args.get("prefix") for request in store.requests] == ["a/y"]


def test_a_sibling_key_of_any_form_does_not_fail_a_wait(asker, store):
    bucket = store.bucket("a//odd", "a/part-0", "a/q//odd", "b/\x01")
    found = [asker.object_exists(store.secret(), f"s3://{bucket}/{key}") for key in ("a/*", "a/part-*", "a/pz*", "b/*")]
    assert found == [True, True, False, True]


def test_a_folder_marker_does_not_hide_the_objects_after_it(asker, store):
    bucket = store.bucket("a b+/", "a b+/x", "c d+/")
    assert [asker.object_exists(store.secret(), f"s3://{bucket}/{key}") for key in ("a b+/*", "c d+/*")] == [
        True,
        False,
    ]


def test_a_short_page_is_followed_by_the_next(asker, store):
    def page(key, truncated):
        body = f"<IsTruncated>{truncated}</IsTruncated><Contents><Key>{key}</Key></Contents>"
        return Response(f"<ListBucketResult>{body}</ListBucketResult>")

    pages = {None: page("a/", "true"), "a/": page("a/x", "false")}
    store.reply = lambda request: pages[request.args.get("marker")]
    assert asker.object_exists(store.secret(), "s3://raw/a/*") is True


def test_a_store_without_list_objects_v2_works(asker, store):
    bucket, reply = store.bucket("a/x"), store.reply
    unsupported = Response("<Error><Code>NotImplemented</Code></Error>", 501)
    store.reply = lambda request: unsupported if "list-type" in request.args else reply(request)
    found = [asker.object_exists(store.secret(), f"s3://{bucket}/{key}") for key in ("a/x", "a/y", "a/*", "b/*")]
    assert found == [True, False, True, False]


@pytest.mark.parametrize("key", ["x", "x*", "x/*"])
def test_a_missing_bucket_or_wrong_keys_are_not_a_missing_object(asker, store, key):
    assert asker.object_exists(store.secret(), f"s3://absent/{key}") == (
        "BucketNotFound",
        "connection main: the bucket absent does not exist",
    )
    for wrong in ("accessKey", "secretKey"):
        cause = asker.object_exists(store.secret(**{wrong: "WRONG"}), f"s3://{store.bucket()}/{key}")
        assert cause.reason == "AuthenticationFailed"


def test_a_forbidden_object_is_not_a_missing_one(asker, store):
    bucket, reply = store.bucket("x"), store.reply
    store.reply = lambda request: Response(status=403) if request.method == "HEAD" else reply(request)
    assert asker.object_exists(store.secret(), f"s3://{bucket}/x").reason == "AccessDenied"


def test_a_web_server_is_not_a_store(asker):
    with Server(lambda request: Response("<h1>Nothing here</h1>", 404)) as server:
        assert "HTTP 404" in asker.object_exists(server.secret(), "s3://raw/x").message


@pytest.mark.parametrize("rest", ["raw", "raw/", "raw/a/", "raw//a", "raw/a/../b", "a@b/x", "a:1/x", "../x", "raw/a\n"])
def test_an_address_that_names_no_object_is_refused(asker, store, rest):
    assert asker.object_exists(store.secret(), f"s3://{rest}").reason == "InvalidAddress"
    assert store.requests == []


def test_the_region_is_signed(asker, store):
    assert asker.object_exists(store.secret(region="cn-north-4"), f"s3://{store.bucket('x')}/x") is True
    assert "/cn-north-4/s3/" in store.requests[0].headers["Authorization"]


def test_virtual_hosted_requests(asker, store, names):
    bucket = store.bucket("a/x")
    names[f"{bucket}.localhost"] = ["127.0.0.1"]
    secret = store.secret(endpoint=f"http://localhost:{store.port}", addressingStyle="Virtual")
    assert [asker.object_exists(secret, f"s3://{bucket}/{key}") for key in ("a/x", "a/*", "a/y")] == [True, True, False]
    assert {request.host for request in store.requests} == {f"{bucket}.localhost:{store.port}"}
    assert store.requests[0].path == "/a/x"


@pytest.mark.parametrize(
    ("endpoint", "style", "virtual"),
    [
        ("https://obs.cn-north-4.myhuaweicloud.com", "", True),
        ("oss-cn-hangzhou.aliyuncs.com", "", True),
        ("oss-cn-hangzhou.aliyuncs.com", "Path", False),
        ("http://minio.storage:9000", "", False),
    ],
)
def test_obs_and_oss_are_virtual_hosted_by_default(endpoint, style, virtual):
    connection = Connection("lake", {"endpoint": endpoint.encode(), "addressingStyle": style.encode()})
    assert is_virtual_hosted(connection) is virtual


def test_tls_needs_the_right_authority_and_name(asker, tls):
    with S3(tls) as store:
        address, trust = f"s3://{store.bucket('x')}/x", {"ca.crt": tls[0].read_text()}
        assert asker.object_exists(store.secret(**trust), address) is True
        assert asker.object_exists(store.secret(endpoint=f"localhost:{store.port}\n", **trust), address) is True
        assert asker.object_exists(store.secret(), address).reason == "TLSFailed"
        assert (
            asker.object_exists(store.secret(endpoint=f"127.0.0.1:{store.port}", **trust), address).reason
            == "TLSFailed"
        )
