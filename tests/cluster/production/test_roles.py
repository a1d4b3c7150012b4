"""The chart's roles and admission policies, as people with each role meet them. No operator runs."""

import secrets

import pytest

from tests.cluster.harness import Api, Workspace, eventually, instance, manifest
from tests.cluster.production import helm
from tidewheel.api import labels
from tidewheel.api.leases import CLAIM
from tidewheel.api.steering import Action

pytestmark = pytest.mark.xdist_group("roles")

PEOPLE = ("viewer", "operator", "approver", "editor")
READ, WRITE = {"get", "list", "watch"}, {"create", "update", "patch", "delete"}
VERBS = (*READ, *WRITE, "deletecollection", "confirm")
DEFINITIONS = [f"{plural}.tidewheel.dev" for plural in ("jobs", "taskgroups", "schedulingcalendars")]
INSTANCES, BACKFILLS = "jobinstances.tidewheel.dev", "backfills.tidewheel.dev"
HISTORIES = "jobhistories.tidewheel.dev"
OURS = [*DEFINITIONS, INSTANCES, BACKFILLS]
STATUSES = [resource.replace(".", "/status.", 1) for resource in OURS]
REVISIONS = "controllerrevisions.apps"
OTHERS = ["jobs.batch", "pods", "pods/log", "pods/exec", "events", "secrets", REVISIONS, "leases.coordination.k8s.io"]

VIEWER = {**dict.fromkeys([*OURS, HISTORIES, "jobs.batch", "pods", "events"], READ), "pods/log": {"get"}}
RIGHTS = {
    "viewer": VIEWER,
    "operator": VIEWER | dict.fromkeys([INSTANCES, BACKFILLS], READ | WRITE),
    "approver": VIEWER | {INSTANCES: READ | {"create", "update", "patch", "confirm"}},
    "editor": VIEWER | dict.fromkeys(OURS, READ | WRITE) | {HISTORIES: READ | {"delete"}},
    helm.ACCOUNT: {
        **dict.fromkeys(DEFINITIONS, READ),
        BACKFILLS: READ | {"patch"},
        **dict.fromkeys([INSTANCES, HISTORIES, "jobs.batch"], READ | {"create", "patch", "delete"}),
        **{status: {"patch"} for status in STATUSES},
        "pods": READ | {"create", "patch", "delete"},
        "leases.coordination.k8s.io": {"create"},
        "events": {"list", "create"},
        REVISIONS: READ | {"create", "delete"},
    },
}
SIGNED = pytest.mark.parametrize(("flag", "by"), [("confirmed", "confirmedBy"), ("forceSuccess", "forcedBy")])
EACH_ACTION = pytest.mark.parametrize(("flag", "by", "note"), [action.fields for action in Action])
DAY = {"from": "2026-01-01", "to": "2026-01-01"}
OTHER_PERIODS = (
    {"jobs": ["a", "b"]},
    {"ranges": [{**DAY, "to": "2026-01-02"}]},
    {"downstream": True},
    {"existing": "Rerun"},
)
OWNER = {"apiVersion": labels.API_VERSION, "kind": "Job", "name": "a", "uid": "1"}


class Desk(Workspace):
    """Each person bears the name of their role. A request's result is None, or why it was refused."""

    def send(self, user, method, name, body):
        headers = {"Content-Type": f"application/{'merge-patch+' * (method == 'PATCH')}json"}
        headers |= {"Impersonate-User": user} if user else {}
        url = f"{self.api.server}/{self.path(self.kind, name)}"
        response = self.api.session.request(method, url, json=body, headers=headers, timeout=60)
        return None if response.ok else response.json()["message"]

    def create(self, user, metadata=None, **spec):
        body = instance(f"a-{secrets.token_hex(4)}", "a", **spec)
        body["metadata"] |= metadata or {}
        return self.post(user, "ji", body)

    def failed(self):
        """An instance to which every action may be applied."""
        assert self.create("operator") is None
        status = {"status": {"phase": "Failed", "run": 1}}
        assert self.api.call("PATCH", f"{self.path('ji', self.last)}/status", status).ok

    def backfill(self, user, **spec):
        return self.post(user, "bf", manifest("Backfill", secrets.token_hex(4), jobs=["a"], ranges=[DAY], **spec))

    def history(self, user):
        return self.post(user, "jh", manifest("JobHistory", secrets.token_hex(4), job="a"))

    def post(self, user, kind, body):
        """`edit` and `spec` then mean this object."""
        self.kind, self.last = kind, body["metadata"]["name"]
        return self.send(user, "POST", "", body)

    def edit(self, user, metadata=None, **spec):
        return self.send(user, "PATCH", self.last, {"metadata": metadata or {}, "spec": spec})

    def spec(self):
        return self.get(self.kind, self.last)["spec"]


@pytest.fixture(scope="module")
def desk(own_cluster):
    api = Api(own_cluster)
    desk = Desk(api, own_cluster.folder)
    helm.install(api, replicas=0, admissionPolicy={"fillNames": False})
    bindings = {**{person: f"tidewheel-{person}" for person in PEOPLE}, "deputy": "tidewheel-approver"}
    for user, role in (bindings | {"view": "view", "edit": "edit", "admin-of-it": "admin"}).items():
        desk.kubectl("create", "rolebinding", user, f"--clusterrole={role}", f"--user={user}")
    for user in ("lead", "other-lead"):
        for role in ("operator", "approver"):
            desk.kubectl("create", "rolebinding", f"{user}-{role}", f"--clusterrole=tidewheel-{role}", f"--user={user}")
    desk.kubectl("create", "role", "annotator", "--verb=get,create,patch", f"--resource={HISTORIES}")
    desk.kubectl("create", "rolebinding", "annotator", "--role=annotator", "--user=annotator")
    eventually(lambda: "needs the verb" in (desk.create("editor", confirmed=True) or ""), "the policy to apply")
    eventually(lambda: "needs the verb" in (desk.backfill("editor", forceSuccess=True) or ""), "that of Backfills")
    eventually(lambda: "is the operator's" in (desk.history("annotator") or ""), "that of JobHistories")
    return desk


@pytest.mark.parametrize("user", RIGHTS)
def test_each_role_has_its_rights_and_no_others(desk, user):
    granted = {
        resource: {verb for verb in VERBS if helm.may(desk.api, user, verb, resource, desk.name)}
        for resource in [*OURS, HISTORIES, *STATUSES, *OTHERS]
    }
    assert {resource: verbs for resource, verbs in granted.items() if verbs} == RIGHTS[user]
    assert helm.may(desk.api, user, "list", INSTANCES, "default") == (user == helm.ACCOUNT)


@pytest.mark.parametrize("name", ["tidewheel", "tidewheel-backfills", "tidewheel-histories"])
def test_the_policy_passes_the_api_servers_type_check(desk, name):
    path = f"apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/{name}"
    status = eventually(lambda: desk.api.call("GET", path).json().get("status"), "the check")
    assert status.get("typeChecking", {}) == {}


def test_the_operator_may_write_its_own_leases_only(desk):
    lease = "leases.coordination.k8s.io"
    assert helm.may(desk.api, helm.ACCOUNT, "patch", lease, helm.HOME, "tidewheel")
    assert not helm.may(desk.api, helm.ACCOUNT, "patch", lease, helm.HOME, "other")
    assert helm.may(desk.api, helm.ACCOUNT, "patch", lease, desk.name, CLAIM)
    assert not helm.may(desk.api, helm.ACCOUNT, "patch", lease, desk.name, "other")
    assert [helm.may(desk.api, "viewer", verb, lease, desk.name, CLAIM) for verb in ("get", "patch")] == [True, False]


def test_kubernetes_own_roles_gain_the_kinds_but_not_the_verb(desk):
    eventually(lambda: helm.may(desk.api, "view", "list", INSTANCES, desk.name))
    assert not helm.may(desk.api, "view", "patch", INSTANCES, desk.name)
    for user in ("edit", "admin-of-it"):
        eventually(lambda user=user: helm.may(desk.api, user, "create", DEFINITIONS[0], desk.name))
        assert not helm.may(desk.api, user, "confirm", INSTANCES, desk.name)


@SIGNED
@pytest.mark.parametrize("user", ["operator", "editor", helm.ACCOUNT])
def test_without_the_verb_nobody_confirms_or_forces(desk, user, flag, by):
    assert "needs the verb confirm" in desk.create(user, **{flag: True})
    assert desk.create(user, **{flag: False}) is None
    assert "needs the verb confirm" in desk.edit(user, **{flag: True})
    assert "needs the verb confirm" in desk.edit(user, **{flag: True, by: user})
    assert "set or remove the two together" in desk.edit(user, **{by: "approver"})
    assert desk.edit(user, cancel=True, priority=3) is None


@SIGNED
def test_an_approver_signs_in_their_own_name_or_not_at_all(desk, flag, by):
    assert "must be your own name, approver" in desk.create("approver", **{flag: True, by: "deputy"})
    assert desk.create("approver", **{flag: True, by: "approver"}) is None
    assert desk.create("operator") is None
    assert "must be your own name, approver" in desk.edit("approver", **{flag: True, by: "deputy"})
    desk.kubectl("--as=approver", "patch", "ji", desk.last, "--type=merge", "-p", f'{{"spec":{{"{flag}":true}}}}')
    assert desk.spec() == {"job": "a", "run": 1, flag: True}


@SIGNED
def test_a_name_cannot_be_changed_or_left_behind(desk, flag, by):
    assert desk.create("approver", **{flag: True, by: "approver"}) is None
    for name in ("operator", "deputy", None):
        assert "needs the verb confirm" in desk.edit("operator", **{by: name})
    for user in ("operator", "deputy"):
        assert "set or remove the two together" in desk.edit(user, **{flag: False})
    assert desk.edit("operator", priority=1) is None
    assert desk.spec()[by] == "approver"
    assert desk.edit("operator", **{flag: None, by: None}) is None


@pytest.mark.parametrize(("flag", "by"), [("rerun", "rerunBy"), ("cancel", "canceledBy")])
def test_a_rerun_or_a_cancel_needs_no_verb_but_ones_own_name(desk, flag, by):
    desk.failed()
    assert desk.edit("operator", **{flag: True}) is None
    desk.failed()
    assert "set or remove the two together" in desk.edit("operator", **{by: "operator"})
    assert "must be your own name, operator" in desk.edit("operator", **{flag: True, by: "editor"})
    assert desk.edit("operator", **{flag: True, by: "operator"}) is None
    assert desk.edit("editor", priority=1) is None
    assert "set or remove the two together" in desk.edit("editor", **{flag: False})
    assert desk.edit("editor", **{flag: None, by: None}) is None


@EACH_ACTION
def test_a_note_is_part_of_its_action(desk, flag, by, note):
    desk.failed()
    assert f"spec.{note} goes with spec.{flag}" in desk.edit("approver", **{note: "why"})
    assert desk.edit("approver", **{flag: True, by: "approver", note: "why"}) is None
    for text in ("another reason", None):
        assert "must be your own name, deputy" in desk.edit("deputy", **{note: text})
    assert f"spec.{note} goes with spec.{flag}" in desk.edit("deputy", **{flag: None, by: None})
    assert desk.edit("approver", **{note: "a better reason"}) is None
    assert desk.edit("deputy", **{by: "deputy", note: "mine"}) is None
    assert desk.edit("operator", **dict.fromkeys([flag, by, note])) is None


@pytest.mark.parametrize("action", [Action.CONFIRM, Action.FORCE_SUCCESS])
def test_an_unsigned_note_needs_the_verb_of_its_action(desk, action):
    flag, _, note = action.fields
    assert desk.create("approver", **{flag: True}) is None
    assert "needs the verb confirm" in desk.edit("operator", **{note: "why"})


def all_steering(user):
    return {field: value for action in Action for field, value in zip(action.fields, (True, user, "why"), strict=True)}


def test_the_operator_clears_the_last_runs_steering(desk):
    desk.failed()
    assert desk.edit("approver", **all_steering("approver")) is None
    marks = {labels.PREPARED_RUN: "2", labels.RERUN_BY: "approver", labels.RERUN_NOTE: "why"}
    assert desk.edit(helm.ACCOUNT, {"annotations": marks}, **dict.fromkeys(all_steering("")), run=2) is None
    assert desk.spec() == {"job": "a", "run": 2}
    assert "are the operator's" in desk.edit("approver", {"annotations": {labels.RERUN_BY: "deputy"}})


def test_the_operator_creates_the_next_run_of_a_pruned_period(desk):
    marks = {"labels": {labels.ORIGIN: "Backfill", labels.BACKFILL: "b"}, "annotations": {labels.CLAIM: "{}"}}
    assert desk.create(helm.ACCOUNT, marks, run=3) is None
    assert desk.spec()["run"] == 3


def test_a_backfill_bears_its_callers_name_or_none(desk):
    assert "must be your own name, operator" in desk.backfill("operator", requestedBy="editor")
    assert desk.backfill("operator", note="why") is None
    assert "must be your own name, operator" in desk.edit("operator", requestedBy="editor")
    assert desk.edit("operator", requestedBy="operator") is None
    for change in ({"note": "another reason"}, {"note": None}, *OTHER_PERIODS):
        assert "must be your own name, editor" in desk.edit("editor", **change), change
    assert desk.edit("editor", suspend=True, concurrency=2, cancel=True) is None
    assert desk.edit("editor", requestedBy="editor", note="mine") is None


def test_a_restorer_keeps_a_backfills_name_but_cannot_change_it(desk):
    assert desk.backfill(None, requestedBy="lead", note="why", forceSuccess=True) is None
    assert "must be your own name" in desk.edit(None, requestedBy="operator")


def test_forcing_by_a_backfill_needs_the_verb(desk):
    for user in ("operator", "editor"):
        assert "needs the verb confirm" in desk.backfill(user, forceSuccess=True)
    assert desk.backfill("operator") is None
    assert "needs the verb confirm" in desk.edit("operator", forceSuccess=True)
    assert desk.backfill("lead", forceSuccess=True) is None
    for change in ({"note": "why"}, {"requestedBy": "operator"}, *OTHER_PERIODS):
        assert "needs the verb confirm" in desk.edit("operator", **change), change
    for change in OTHER_PERIODS:
        assert desk.edit("lead", **change) is None, change
    assert desk.edit("operator", cancel=True) is None


def test_the_verb_counts_only_in_the_backfills_namespace(desk, tmp_path):
    other = Desk(desk.api, tmp_path)
    other.kubectl("create", "rolebinding", "lead", "--clusterrole=tidewheel-operator", "--user=lead")
    eventually(lambda: other.backfill("lead") is None, "the binding to apply")
    assert "needs the verb confirm" in other.backfill("lead", forceSuccess=True)


def test_only_those_who_keep_records_write_a_history(desk):
    assert "is the operator's" in desk.history("annotator")
    for keeper in (None, helm.ACCOUNT):
        assert desk.history(keeper) is None
        assert desk.edit(keeper, through="2026-01-01T00:00:00Z") is None
    assert "is the operator's" in desk.edit("annotator", through="2026-01-02T00:00:00Z")
    assert desk.edit("annotator", {"annotations": {labels.RESTORED: "true"}}) is None
    assert "cannot patch" in desk.edit("editor", {"annotations": {labels.RESTORED: None}})
    assert "cannot delete" in desk.send("operator", "DELETE", desk.last, None)
    assert desk.send("editor", "DELETE", desk.last, None) is None


@pytest.mark.parametrize("user", ["operator", "approver", "editor"])
def test_the_operators_marks_are_its_own(desk, user):
    for marks in ({"labels": {labels.ORIGIN: "Schedule"}}, {"annotations": {labels.PREPARED_RUN: "2"}}):
        assert "are the operator's" in desk.create(user, marks)
    assert desk.create(user, {"labels": {labels.JOB: "a"}}) is None
    marks = {"labels": {labels.ORIGIN: "Schedule"}, "annotations": {labels.CLAIM: "{}"}}
    assert desk.create(helm.ACCOUNT, {**marks, "finalizers": [labels.FINALIZER]}) is None
    for change in (
        {"labels": None},
        {"labels": {labels.ORIGIN: "Backfill"}},
        {"labels": {labels.JOB: "other"}},
        {"annotations": {labels.CLAIM: None}},
        {"annotations": {labels.PREPARED_RUN: "2"}},
        {"ownerReferences": [OWNER]},
    ):
        assert "are the operator's" in desk.edit(user, change), change
    assert "the operator removes it" in desk.edit(user, {"finalizers": None})
    assert desk.edit(user, {"labels": {"team": "sales"}, "annotations": {"note": "seen"}}) is None
    assert desk.edit(helm.ACCOUNT, {"finalizers": None}) is None


@pytest.mark.parametrize("action", [Action.CONFIRM, Action.FORCE_SUCCESS, Action.CANCEL])
def test_only_a_restored_copy_may_bear_anothers_name(desk, action):
    flag, by, note = action.fields
    signed, copied = {flag: True, by: "deputy", note: "why"}, {"labels": {labels.ORIGIN: "Schedule"}}
    assert desk.create(None, copied, **signed) is None
    assert "must be your own name" in desk.create(None, **signed)
    assert "must be your own name" in desk.create("approver", copied, **signed)


@pytest.fixture
def filling(desk):
    def filled():
        return [
            desk.create("approver", confirmed=True) is None and "confirmedBy" in desk.spec(),
            desk.backfill("operator") is None and "requestedBy" in desk.spec(),
        ]

    helm.install(desk.api, "upgrade", replicas=0)
    eventually(lambda: all(filled()), "the mutating policies to apply")
    yield desk
    helm.install(desk.api, "upgrade", replicas=0, admissionPolicy={"fillNames": False})
    eventually(lambda: not any(filled()), "the mutating policies to go")


def test_the_mutating_policy_fills_in_and_clears_the_names(filling):
    for flag, by in [("confirmed", "confirmedBy"), ("forceSuccess", "forcedBy")]:
        assert filling.create("operator") is None
        assert "needs the verb confirm" in filling.edit("operator", **{flag: True})
        assert "must be your own name" in filling.edit("approver", **{flag: True, by: "deputy"})
        assert filling.edit("approver", **{flag: True}) is None
        assert filling.edit("operator", priority=1) is None
        assert filling.spec()[by] == "approver"
        assert filling.edit("operator", **{flag: False}) is None
        assert by not in filling.spec()

    for flag, by, note in (action.fields for action in Action):
        filling.failed()
        assert filling.edit("approver", **{flag: True, note: "why"}) is None
        assert filling.spec()[by] == "approver"
        assert "must be your own name" in filling.edit("deputy", **{note: "another reason"})
        assert filling.edit("operator", **{flag: None}) is None
        assert filling.spec() == {"job": "a", "run": 1}

    filling.failed()
    assert filling.edit("approver", **all_steering("approver")) is None
    assert filling.edit(helm.ACCOUNT, **dict.fromkeys(all_steering("")), run=2) is None
    assert filling.spec() == {"job": "a", "run": 2}

    assert "must be your own name" in filling.backfill("operator", requestedBy="editor")
    assert filling.backfill(None, requestedBy="editor") is None
    assert filling.spec()["requestedBy"] == "editor"
    assert filling.backfill("lead", forceSuccess=True) is None
    assert filling.edit("operator", suspend=True) is None
    assert "must be your own name" in filling.edit("other-lead", note="why")
    assert filling.spec()["requestedBy"] == "lead"
    assert filling.edit("other-lead", downstream=True) is None
    assert filling.spec()["requestedBy"] == "other-lead"
