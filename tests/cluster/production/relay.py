"""A TCP relay on loopback to the test cluster's API server, whose open connections can be made silent."""

import json
import select
import socket
import socketserver
import threading
from contextlib import suppress

import yaml
from yarl import URL


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, api, folder):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target = URL(api.server).host, URL(api.server).port
        self.silences = 0
        self.kubeconfig = folder / "relay.kubeconfig"
        settings = yaml.safe_load(api.cluster.kubeconfig.read_text())
        address = {"server": f"https://127.0.0.1:{self.server_address[1]}", "tls-server-name": "kubernetes.default.svc"}
        settings["clusters"][0]["cluster"] |= address
        self.kubeconfig.write_text(json.dumps(settings))

    def __enter__(self):
        threading.Thread(target=self.serve_forever).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def silence(self):
        """The connections that are open now pass nothing on any more, not even their end. New ones work."""
        self.silences += 1


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        silences = self.server.silences
        with socket.create_connection(self.server.target) as upstream, suppress(OSError):
            peers = {self.request: upstream, upstream: self.request}
            while True:
                [source, *_], _, _ = select.select(peers, [], [])
                data = source.recv(65536)
                if silences != self.server.silences:
                    while self.request.recv(65536):
                        pass
                    return
                if not data:
                    return
                peers[source].sendall(data)
