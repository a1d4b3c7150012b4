"""An API server, a proxy and an exec plugin, all on this machine."""

import asyncio
import json
import ssl
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

import yaml
from aiohttp import web

from tidewheel.ports.requests import OUR_RESOURCES, Request, Verb

VERSION = "client.authentication.k8s.io/v1"
NAME = "api.cluster.invalid"
LIST = Request(Verb.LIST, next(iter(OUR_RESOURCES)), ("sales", ""))
_PLUGIN = """
import os, pathlib, sys, time
folder = pathlib.Path(__file__).parent
with (folder / "runs").open("a") as runs:
    print(os.environ["KUBERNETES_EXEC_INFO"], file=runs)
print("Touch your key", file=sys.stderr)
time.sleep(float(os.environ["DELAY"]))
answer = (folder / "answer").read_text()
print(answer.replace("TYPED", input()) if "TYPED" in answer else answer)
sys.exit(0 if answer else 3)
"""


def certify(folder, name, key=("ec", "-pkeyopt", "ec_paramgen_curve:P-256")):
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", *key, "-subj", f"/CN={name}"]
    command += ["-addext", f"subjectAltName=IP:127.0.0.1,DNS:{NAME}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class Site:
    """Keeps the headers of each request in `seen`, and the name on its certificate in `names`."""

    def __init__(self, folder, certificates):
        self.folder, self.certificates = folder, certificates
        self.seen, self.names, self.tunnels = [], [], []
        self.status = self.proxy_status = 200

    @asynccontextmanager
    async def running(self):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificates / "server.crt", self.certificates / "server.key")
        tls.verify_mode = ssl.CERT_OPTIONAL
        for name in ("first", "second"):
            tls.load_verify_locations(self.certificates / f"{name}.crt")
        runner = web.ServerRunner(web.Server(self._answer), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        self.port = runner.addresses[0][1]
        async with await asyncio.start_server(self._tunnel, "127.0.0.1", 0) as proxy:
            self.proxy = f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
            try:
                yield
            finally:
                await runner.cleanup()

    async def _answer(self, request):
        self.seen.append(request.headers)
        certificate = request.transport.get_extra_info("peercert")
        self.names.append(certificate and certificate["subject"][0][0][1])
        return web.json_response({}, status=self.status)

    async def _tunnel(self, reader, writer):
        self.tunnels.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(f"HTTP/1.1 {self.proxy_status} Said\r\n\r\n".encode())
        if self.proxy_status == 200:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        writer.close()

    def kubeconfig(self, user, cluster=None, name="config"):
        authority = str(self.certificates / "server.crt")
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": authority, **(cluster or {})}
        content = {
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
        }
        (self.folder / name).write_text(yaml.safe_dump(content))
        return self.folder / name

    def plugin(self, delay=0, **settings):
        """A user whose plugin prints what `issue` was last given, and fails if that is nothing."""
        (self.folder / "login").write_text(f"#!{sys.executable} -S{_PLUGIN}")
        (self.folder / "login").chmod(0o700)
        variables = [{"name": "DELAY", "value": str(delay)}]
        return {"exec": {"apiVersion": VERSION, "command": "./login", "env": variables, **settings}}

    def issue(self, certificate=None, **status):
        if certificate:
            status["clientCertificateData"] = (self.certificates / f"{certificate}.crt").read_text()
            status["clientKeyData"] = (self.certificates / f"{certificate}.key").read_text()
        answer = {"apiVersion": VERSION, "kind": "ExecCredential", "status": status}
        (self.folder / "answer").write_text(json.dumps(answer) if status else "")

    def runs(self):
        return [json.loads(line)["spec"] for line in (self.folder / "runs").read_text().splitlines()]


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()
