"""Runs the Argo CD scripts as Argo CD does: Lua 5.1, with the base and table libraries only."""

from pathlib import Path

import yaml
from lupa import lua51

EXAMPLES = Path(__file__).parents[3] / "examples/argocd"
SETTINGS = yaml.safe_load((EXAMPLES / "argocd-cm.yaml").read_text())["data"]
ACTIONS = yaml.safe_load(SETTINGS["resource.customizations.actions.tidewheel.dev_JobInstance"])


def run(script, body):
    lua = lua51.LuaRuntime()
    lua.execute("debug.setmetatable('', nil); string, math, io, os, debug = nil")
    lua.globals().obj = lua.table_from(body, recursive=True)
    return _plain(lua.execute(script))


def _plain(value):
    if lua51.lua_type(value) != "table":
        return value
    if len(value):
        return [_plain(item) for item in value.values()]
    return {key: _plain(item) for key, item in value.items()}


def health(body):
    return run(SETTINGS[f"resource.customizations.health.tidewheel.dev_{body['kind']}"], body)


def offered(body):
    return {name for name, action in run(ACTIONS["discovery.lua"], body).items() if not action["disabled"]}


def act(name, body):
    return run(next(action["action.lua"] for action in ACTIONS["definitions"] if action["name"] == name), body)


def patch_of(name, body):
    """The merge patch that Argo CD sends for an action: the difference between the object and what Lua returns."""
    return _difference(body, _with_empty_lists(act(name, _as_lua_has_it(body)), body))


def _as_lua_has_it(value):
    """Without nulls, and with every number rounded to a double."""
    if isinstance(value, dict):
        return {key: _as_lua_has_it(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_lua_has_it(item) for item in value if item is not None]
    return int(float(value)) if type(value) is int else value


def _with_empty_lists(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: _with_empty_lists(item, old.get(key)) for key, item in new.items()}
    return [] if new == {} and isinstance(old, list) else new


def _difference(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    changed = {key: _difference(old.get(key), item) for key, item in new.items() if old.get(key) != item}
    return dict.fromkeys(old.keys() - new.keys()) | changed
