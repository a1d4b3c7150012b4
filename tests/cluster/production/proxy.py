"""A proxy on loopback between an operator and the test cluster's API server, which misbehaves when told to."""

import asyncio
import json
import random
import ssl
import threading
import time
from collections import Counter
from contextlib import suppress

import aiohttp
import yaml
from aiohttp import web

from tests.cluster.harness import eventually
from tidewheel.ports.requests import LONG_TIMEOUT


def _status(code):
    return {"kind": "Status", "code": code, "message": f"the proxy says {code}"}


class Proxy:
    def __init__(self, api, folder, seed=0):
        self.hung = None  # requests whose path ends with this get no answer
        self.refused = {}  # the HTTP status for requests whose path ends with the key
        self.refused_watches = {}  # the same, for watches only
        self.forbidden_namespace = None  # every request in it is refused
        self.held_responses = None  # patches whose path has this in it take effect, and their responses wait
        self.silent = False  # watches stay open, and their events are lost
        self.lost_answers = 0.0  # the share of writes that take effect unanswered
        self.loses_answer_to = None  # so does the next write that succeeds and has these bytes in its body
        self.silent_after_loss = False  # the watches are `silent` from when that write comes
        self.cuts_long_request = False  # the next request with the long timeout has its connection closed, unserved
        self.busy_for = 0  # the next creation of a batch Job gets a 429 with this Retry-After
        self.requests = []  # (time, method, path)
        self.lists = []  # the path of each request for a page of a list
        self.done = Counter()  # how often each fault has struck
        self.kubeconfig = folder / "proxy.kubeconfig"
        self._api = api
        self._random = random.Random(seed)
        self._watches = set()
        self._frozen = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        port = self._call(self._start())
        settings = yaml.safe_load(self._api.cluster.kubeconfig.read_text())
        settings["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{port}"}
        settings["users"][0]["user"] = {"token": "added by the proxy"}
        self.kubeconfig.write_text(json.dumps(settings))
        return self

    def __exit__(self, *_):
        self._call(self._runner.cleanup())
        self._call(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def expire_watches(self):
        """Ends each watch as the API server does when its version is too old, and ends the silence."""
        self._call(self._end_watches("", 410))

    def end_watches(self, path_end, code=None):
        """Ends the watches whose path ends so, with an ERROR event if there is a code."""
        # Such a watch may be between two of its requests.
        eventually(lambda: self._call(self._end_watches(path_end, code)), f"a watch of {path_end}")

    def freeze_watches(self, namespace=""):
        """The watches that are open now pass on nothing more, not even their end."""
        self._frozen |= {watch for watch in list(self._watches) if namespace in watch[1].url.path}

    def open_watches(self):
        return len(self._watches)

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    async def _start(self):
        admin = self._api.session
        tls = ssl.create_default_context(cafile=admin.verify)
        if admin.cert:
            tls.load_cert_chain(*admin.cert)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0),
            headers={name: value for name, value in admin.headers.items() if name == "Authorization"},
            timeout=aiohttp.ClientTimeout(),
        )
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self._runner.addresses[0][1]

    async def _end_watches(self, path_end, code):
        ended = [watch for watch in self._watches if watch[1].url.path.endswith(path_end)]
        for response, upstream in ended:
            self._watches.discard((response, upstream))
            with suppress(ConnectionError):
                if code:
                    await response.write(json.dumps({"type": "ERROR", "object": _status(code)}).encode() + b"\n")
                self.done["expired watch" if code == 410 else "ended watch"] += 1
            upstream.close()
        self.silent = False
        return bool(ended)

    async def _handle(self, request):
        self.requests.append((time.monotonic(), request.method, request.path))
        if "limit" in request.query:
            self.lists.append(request.path)
        while self.hung and request.path.endswith(self.hung):
            await asyncio.sleep(0.1)
        if f"/namespaces/{self.forbidden_namespace}/" in request.path:
            return web.json_response(_status(403), status=403)
        refused = self.refused | (self.refused_watches if request.query.get("watch") == "true" else {})
        for path_end, code in refused.items():
            if request.path.endswith(path_end):
                self.done["refusal"] += 1
                return web.json_response(_status(code), status=code)
        if self.cuts_long_request and request.query.get("timeout") == f"{LONG_TIMEOUT}s":
            self.cuts_long_request = False
            request.transport.abort()
            return web.Response()
        if self.busy_for and request.method == "POST" and request.path.startswith("/apis/batch/"):
            headers, self.busy_for = {"Retry-After": str(self.busy_for)}, 0
            return web.json_response({"message": "too many requests"}, status=429, headers=headers)
        headers = {name: request.headers[name] for name in ("Accept", "Content-Type") if name in request.headers}
        url, body = self._api.server + request.path_qs, await request.read()
        is_chosen = self.loses_answer_to is not None and self.loses_answer_to in body
        self.silent |= is_chosen and self.silent_after_loss
        with suppress(aiohttp.ClientError, ConnectionError):
            async with self._session.request(request.method, url, data=body or None, headers=headers) as upstream:
                if request.query.get("watch") == "true" and upstream.ok:
                    return await self._stream(request, upstream)
                answer = await upstream.read()
                while self.held_responses and self.held_responses in request.path and request.method == "PATCH":
                    await asyncio.sleep(0.1)
                if is_chosen and upstream.ok:
                    self.loses_answer_to = None
                elif request.method == "GET" or self._random.random() >= self.lost_answers:
                    return web.Response(status=upstream.status, body=answer, content_type=upstream.content_type)
                self.done["lost answer"] += 1
        if request.transport:
            request.transport.abort()
        return web.Response()

    async def _stream(self, request, upstream):
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        watch, unfinished = (response, upstream), b""
        self._watches.add(watch)
        try:
            with suppress(aiohttp.ClientError, ConnectionError):
                async for data in upstream.content.iter_any():
                    *events, unfinished = (unfinished + data).split(b"\n")
                    if self.silent:
                        self.done["lost event"] += len(events)
                    elif events and watch in self._watches and watch not in self._frozen:
                        await response.write(b"\n".join([*events, b""]))
            while watch in self._frozen:
                await asyncio.sleep(0.1)
        finally:
            self._watches.discard(watch)
        return response
