import re
from importlib.metadata import version

import pytest
import typer
import yaml

from tests.unit.gitops.chart import CHART, DIGEST, PLATFORM_VALUES, render, template
from tidewheel.api.crds import crd
from tidewheel.api.kinds import KINDS
from tidewheel.api.steering import Action
from tidewheel.cli import operator, release

OPERATOR, HOOK = ("Deployment", "tidewheel"), ("Job", "tidewheel-release")


def pod(objects, key=OPERATOR):
    return objects[key]["spec"]["template"]["spec"]


def options(objects, key=OPERATOR):
    """The container's arguments, as the verb itself reads them."""
    verb, *arguments = pod(objects, key)["containers"][0]["args"]
    app = typer.Typer()
    app.command()({"operator": operator, "release": release}[verb].command)
    command = typer.main.get_command(app)
    values = command.make_context(verb, arguments).params
    return {max(option.opts, key=len): values[option.name] for option in command.params if option.name in values}


def kinds(objects):
    return {key[0] for key in objects}


def test_the_defaults():
    objects = render()
    assert objects[OPERATOR]["spec"]["replicas"] == 2
    assert pod(objects)["containers"][0]["image"] == f"image:{version('tidewheel')}"
    given = options(objects)
    assert (given["--identity"], given["--lease-name"], given["--host"]) == ("$(POD_ID)", "tidewheel", "")
    assert not (given["--namespace"] or given["--connections-in"] or given["--verbose"])
    assert options(objects, HOOK)["--all-namespaces"]
    assert options(objects, HOOK)["--lease"] == "system/tidewheel"
    assert "secrets" not in str([body.get("rules") for body in objects.values()])
    assert kinds(objects) >= {"PodDisruptionBudget", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}
    assert not kinds(objects) & {"ServiceMonitor", "PrometheusRule", "MutatingAdmissionPolicy", "NetworkPolicy"}


def test_the_crds_are_the_models_and_are_kept():
    objects = render({"crds": {"install": True}})
    for definition in map(crd, KINDS):
        rendered = objects["CustomResourceDefinition", definition["metadata"]["name"]]
        assert rendered["spec"] == definition["spec"]
        assert rendered["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
        assert "Delete=false" in rendered["metadata"]["annotations"]["argocd.argoproj.io/sync-options"]


def test_the_operators_settings_reach_it():
    settings = {
        "qps": 2_000_000,
        "burst": 7,
        "expireAfter": "Never",
        "logFormat": "text",
        "verbose": True,
        "port": 9090,
    }
    objects = render({"operator": settings})
    given = options(objects)
    flags = ("--qps", "--burst", "--expire-after", "--log-format", "--verbose", "--port")
    assert [given[flag] for flag in flags] == list(settings.values())
    assert pod(objects)["containers"][0]["ports"] == [{"name": "http", "containerPort": 9090}]
    assert objects["Service", "tidewheel"]["spec"]["ports"][0]["port"] == 9090


def test_the_pods_settings_reach_them():
    placement = {"priorityClassName": "high", "nodeSelector": {"pool": "a"}, "tolerations": [{"operator": "Exists"}]}
    image = {"repository": "r", "tag": "1.10", "pullPolicy": "Never", "pullSecrets": ["key"]}
    objects = render(
        {
            **placement,
            "image": image,
            "replicas": 1,
            "resources": {"limits": {"memory": "1Gi"}},
            "affinity": {"nodeAffinity": {}},
            "podLabels": {"team": "1", "app.kubernetes.io/name": "other"},
            "podAnnotations": {"note": "a: b"},
        }
    )
    for key in (OPERATOR, HOOK):
        container = pod(objects, key)["containers"][0]
        assert pod(objects, key).items() >= {**placement, "imagePullSecrets": [{"name": "key"}]}.items()
        assert (container["image"], container["imagePullPolicy"]) == ("r:1.10", "Never")
        assert container["resources"]["limits"] == {"memory": "1Gi"}
        assert objects[key]["spec"]["template"]["metadata"]["labels"]["team"] == "1"
    spec = objects[OPERATOR]["spec"]
    assert spec["template"]["metadata"]["labels"].items() >= spec["selector"]["matchLabels"].items()
    assert spec["template"]["metadata"]["annotations"] == {"note": "a: b"}
    assert (spec["replicas"], pod(objects)["affinity"]) == (1, {"nodeAffinity": {}})
    assert "PodDisruptionBudget" not in kinds(objects)


def contexts(objects, key):
    return pod(objects, key)["securityContext"], pod(objects, key)["containers"][0]["securityContext"]


@pytest.mark.parametrize("key", [OPERATOR, HOOK])
def test_security_contexts_are_restricted_and_can_be_merged_and_unset(key):
    of_pod = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    of_container = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    assert contexts(render(), key) == (of_pod, {**of_container, "readOnlyRootFilesystem": True})
    merged = {**of_pod, "fsGroup": 1000680000}, {**of_container, "runAsGroup": 0}
    assert contexts(render(PLATFORM_VALUES), key) == merged
    assert contexts(render({"podSecurityContext": None, "containerSecurityContext": None}), key) == ({}, {})


def test_a_later_value_unsets_an_earlier_one():
    unset = "--set=podSecurityContext.runAsUser=null,podSecurityContext.seccompProfile=null"
    assert pod(render({"podSecurityContext": {"runAsUser": 1000}}, unset))["securityContext"] == {"runAsNonRoot": True}


def test_the_hook_shares_the_image_and_environment_but_not_the_volumes_or_account():
    objects = render(PLATFORM_VALUES)
    [main], [hook] = pod(objects)["containers"], pod(objects, HOOK)["containers"]
    assert main["image"] == hook["image"] == f"registry.example.com:5000/tidewheel@{DIGEST}"
    assert main["env"][0]["name"] == "POD_ID"
    assert main["env"][1:] == hook["env"] == PLATFORM_VALUES["extraEnv"]
    assert main["envFrom"] == hook["envFrom"] == PLATFORM_VALUES["extraEnvFrom"]
    assert main["volumeMounts"] == [{"name": "tmp", "mountPath": "/tmp"}, *PLATFORM_VALUES["volumeMounts"]]
    assert pod(objects)["volumes"][1:] == PLATFORM_VALUES["volumes"]
    assert "volumeMounts" not in hook and "volumes" not in pod(objects, HOOK)
    assert objects["ServiceAccount", "tidewheel"]["metadata"]["annotations"] == {"example.com/role": "1"}
    assert "example.com/role" not in objects["ServiceAccount", "tidewheel-release"]["metadata"]["annotations"]


def test_a_spread_constraint_selects_the_replicas_unless_it_has_a_selector():
    [bare] = PLATFORM_VALUES["topologySpreadConstraints"]
    own = {**bare, "topologyKey": "rack", "labelSelector": {"matchLabels": {"team": "a"}}}
    objects = render({"topologySpreadConstraints": [bare, own]})
    filled = {**bare, "labelSelector": objects[OPERATOR]["spec"]["selector"]}
    assert pod(objects)["topologySpreadConstraints"] == [filled, own]


def test_the_network_policies_admit_only_the_metrics_port_and_allow_all_egress():
    objects = render({"networkPolicy": {"enabled": True}, "podLabels": {"app.kubernetes.io/component": "other"}})
    main, hook = (objects["NetworkPolicy", key[1]] for key in (OPERATOR, HOOK))
    labels = {key: objects[key]["spec"]["template"]["metadata"]["labels"].items() for key in (OPERATOR, HOOK)}
    for policy, key in ((main["spec"], OPERATOR), (hook["spec"], HOOK)):
        assert [each for each in labels if policy["podSelector"]["matchLabels"].items() <= labels[each]] == [key]
        assert (policy["policyTypes"], policy["egress"]) == (["Ingress", "Egress"], [{}])
    [port] = pod(objects)["containers"][0]["ports"]
    assert main["spec"]["ingress"] == [{"ports": [{"port": port["name"], "protocol": "TCP"}]}]
    assert "ingress" not in hook["spec"]
    assert hook["metadata"]["annotations"] == objects["ServiceAccount", HOOK[1]]["metadata"]["annotations"]


def test_network_rules_replace_the_defaults():
    ingress = [{"from": [{"namespaceSelector": {"matchLabels": {"team": "a"}}}], "ports": [{"port": "http"}]}]
    egress = [{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}, {"ports": [{"port": 53, "protocol": "UDP"}]}]
    objects = render({"networkPolicy": {"enabled": True, "ingress": ingress, "egress": egress}})
    main, hook = (objects["NetworkPolicy", key[1]]["spec"] for key in (OPERATOR, HOOK))
    assert (main["ingress"], main["egress"], hook["egress"]) == (ingress, egress, egress)


def test_listed_namespaces_get_no_right_in_the_whole_cluster():
    objects = render({"namespaces": ["sales", "2027"], "connectionNamespaces": ["sales"]})
    assert "ClusterRoleBinding" not in kinds(objects)
    assert {key[2] for key in objects if key[:2] == ("RoleBinding", "tidewheel-controller")} == {"sales", "2027"}
    assert list(options(objects)["--namespace"]) == list(options(objects, HOOK)["--namespace"]) == ["sales", "2027"]
    assert list(options(objects)["--connections-in"]) == ["sales"]
    assert {key: body["rules"] for key, body in objects.items() if "secrets" in str(body.get("rules"))} == {
        ("Role", "tidewheel-connections", "sales"): [
            {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"]}
        ]
    }


def test_a_namespace_selector_reaches_the_operator_the_hook_and_the_policies():
    expressions = [
        {"key": "tier", "operator": "In", "values": ["a", "b"]},
        {"key": "zone", "operator": "NotIn", "values": ["c"]},
        {"key": "example.com/batch", "operator": "Exists"},
        {"key": "frozen", "operator": "DoesNotExist"},
    ]
    selector = {"matchLabels": {"team": "data"}, "matchExpressions": expressions}
    objects = render({"namespaceSelector": selector}, "-a", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy")
    text = "team=data,tier in (a,b),zone notin (c),example.com/batch,!frozen"
    assert options(objects)["--namespace-selector"] == options(objects, HOOK)["--namespace-selector"] == text
    assert not options(objects, HOOK)["--all-namespaces"]
    policies = [body for (kind, *_), body in objects.items() if kind.endswith("AdmissionPolicy")]
    assert [policy["spec"]["matchConstraints"]["namespaceSelector"] for policy in policies] == [selector] * 5


def test_each_policy_is_bound_and_keeps_to_the_listed_namespaces():
    objects = render({"namespaces": ["sales", "2027"]}, "-a", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy")
    guarded = {"ValidatingAdmissionPolicy": [], "MutatingAdmissionPolicy": []}
    for kind, name in (key for key in objects if key[0] in guarded):
        constraints = objects[kind, name]["spec"]["matchConstraints"]
        assert constraints["namespaceSelector"]["matchExpressions"][0]["values"] == ["sales", "2027"]
        assert objects[f"{kind}Binding", name]["spec"]["policyName"] == name
        guarded[kind] += constraints["resourceRules"][0]["resources"]
    assert sorted(guarded["ValidatingAdmissionPolicy"]) == ["backfills", "jobhistories", "jobinstances"]
    assert sorted(guarded["MutatingAdmissionPolicy"]) == ["backfills", "jobinstances"]


def test_the_policies_know_the_fields_of_every_action():
    objects = render({}, "-a", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy")
    for kind in ("ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"):
        read = set(re.findall(r"object\.spec\.\??(\w+)", str(objects[kind, "tidewheel"])))
        assert read - {"job"} == {field for action in Action for field in action.fields}


def test_with_all_switched_off_nothing_is_cluster_scoped():
    off = {"roles": {"create": False}, "admissionPolicy": {"enabled": False}, "releaseOnUninstall": False}
    objects = render({**off, "namespaces": ["sales"]}, "-a", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy")
    assert kinds(objects) == {"Deployment", "PodDisruptionBudget", "Service", "ServiceAccount", "Role", "RoleBinding"}


def test_aggregation_can_be_switched_off():
    assert "aggregate-to-edit" in str(render())
    assert "aggregate-to" not in str(render({"roles": {"aggregate": False}}))


@pytest.mark.parametrize(("served", "used"), [(["v1beta1"], "v1beta1"), (["v1", "v1beta1"], "v1")])
def test_the_mutating_policy_takes_the_version_served(served, used):
    flags = [f"--api-versions=admissionregistration.k8s.io/{each}/MutatingAdmissionPolicy" for each in served]
    for kind in ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"):
        assert render({}, *flags)[kind, "tidewheel"]["apiVersion"] == f"admissionregistration.k8s.io/{used}"
    assert "MutatingAdmissionPolicy" not in kinds(render({"admissionPolicy": {"fillNames": False}}, *flags))


def test_monitoring():
    monitor = {"enabled": True, "interval": "1m", "labels": {"release": "a"}}
    objects = render({"serviceMonitor": monitor, "alerts": {"enabled": True, "labels": {"release": "b"}}}, release="x")
    monitor, rules, service = (objects[kind, "x-tidewheel"] for kind in ("ServiceMonitor", "PrometheusRule", "Service"))
    assert (monitor["metadata"]["labels"]["release"], rules["metadata"]["labels"]["release"]) == ("a", "b")
    assert monitor["spec"]["endpoints"] == [{"port": "http", "interval": "1m", "honorLabels": True}]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert all('job="x-tidewheel"' in rule["expr"] for group in rules["spec"]["groups"] for rule in group["rules"])


def test_the_longest_release_name_gives_valid_names():
    assert max(len(key[1]) for key in render({"connectionNamespaces": ["a"]}, release="x" * 53)) <= 63


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {"repository": ""}}, "set image.repository"),
        ({"replica": 3}, "replica"),
        ({"namespaces": "sales"}, "namespaces"),
        ({"namespaces": ["Sales"]}, "namespaces"),
        ({"namespaces": ["a"], "namespaceSelector": {"matchLabels": {"a": "b"}}}, "not both"),
        ({"namespaceSelector": {"team": "data"}}, "team"),
        ({"namespaceSelector": {"matchLabels": {"team": "a,b"}}}, "team"),
        ({"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "values"),
        ({"operator": {"expireAfter": "60 days"}}, "expireAfter"),
        ({"namespaces": ["a"], "connectionNamespaces": ["b"]}, "b is not served"),
        ({"image": {"repository": "image", "digest": "0a" * 32}}, "digest"),
        ({"extraEnv": [{"name": "A", "vaule": "b"}]}, "vaule"),
        ({"extraEnv": [{"name": "A", "value": 1}]}, "extraEnv"),
        ({"extraEnv": [{"name": "POD_ID", "value": "same"}]}, "POD_ID is taken"),
        ({"extraEnvFrom": [{"secretKeyRef": {"name": "a"}}]}, "secretKeyRef"),
        ({"volumes": [{"name": "tmp", "emptyDir": {}}]}, "volume named tmp"),
        ({"volumeMounts": [{"name": "a", "mountPath": "/tmp/"}]}, "volume at /tmp"),
        ({"volumeMounts": [{"name": "a", "path": "/a"}]}, "mountPath"),
        ({"serviceAccount": {"annotation": {}}}, "annotation"),
        ({"podSecurityContext": {"readOnlyRootFilesystem": True}}, "readOnlyRootFilesystem"),
        ({"containerSecurityContext": {"runAsUsr": 1}}, "runAsUsr"),
        ({"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone"}]}, "whenUnsatisfiable"),
        ({"networkPolicy": {"enable": True}}, "enable"),
        ({"networkPolicy": {"ingress": [{"form": []}]}}, "form"),
        ({"networkPolicy": {"enabled": True, "egress": []}}, "egress"),
        ({"networkPolicy": {"enabled": True, "egress": None}}, "egress"),
    ],
)
def test_bad_values_are_refused(values, complaint):
    done = template({"image": {"repository": "image"}, **values})
    assert done.returncode != 0
    assert complaint in done.stderr


def test_the_manual_lists_every_value():
    manual = (CHART.parents[1] / "docs/operations/install.md").read_text()
    names = []
    for name, value in yaml.safe_load((CHART / "values.yaml").read_text()).items():
        names += [f"{name}.{part}" for part in value] if isinstance(value, dict) and value else [name]
    assert [name for name in names if f"`{name}`" not in manual] == []
