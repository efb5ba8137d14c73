"""Calls the gRPC API directly, for what the CLI and the agent would never send. Messages are dicts."""

import base64
import functools
import os
import queue
import secrets
import ssl
import subprocess
import tempfile
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from support.environment import REPOSITORY, tool
from support.farm import PATIENCE

PROTOCOL = 1


@functools.cache
def methods():
    """Every call of every service in proto/, by name."""
    protos = REPOSITORY / "proto"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "set")
        options = ["-I", protos, "--include_imports", f"--descriptor_set_out={output}"]
        subprocess.run([tool("protoc"), *options, *protos.rglob("*.proto")], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    services = [service for file in files for service in pool.FindFileByName(file.name).services_by_name.values()]
    return {method.name: method for service in services for method in service.methods}


@functools.cache
def message_class(descriptor):
    if hasattr(message_factory, "GetMessageClass"):
        return message_factory.GetMessageClass(descriptor)
    return message_factory.MessageFactory(descriptor.file.pool).GetPrototype(descriptor)


def message(name, /, **fields):
    pool = methods()["Work"].containing_service.file.pool
    return message_class(pool.FindMessageTypeByName(f"harrow.v1.{name}"))(**fields)


def encoded(data):
    """A value for a field of bytes."""
    return base64.b64encode(data).decode()


def status_of(call):
    try:
        call()
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


class Api:
    """One connection to the token's coordinator. Calls carry that token, or `secret` in its place."""

    def __init__(self, token, secret=None):
        _, address, certificate, own_secret = token.strip().split("~")
        self.token = token
        self.secret = own_secret if secret is None else secret
        authority = ssl.DER_cert_to_PEM_cert(base64.b64decode(certificate)).encode()
        options = [("grpc.enable_http_proxy", 0)]
        self.channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(authority), options)

    def _stub(self, kind, name):
        method = methods()[name]
        stub = kind(
            f"/{method.containing_service.full_name}/{name}",
            lambda fields: json_format.ParseDict(fields, message_class(method.input_type)()).SerializeToString(),
            message_class(method.output_type).FromString,
        )
        metadata = [("authorization", f"Bearer {self.secret}")] if self.secret else []
        return stub, {"metadata": metadata, "timeout": PATIENCE}

    def call(self, name, /, **fields):
        stub, options = self._stub(self.channel.unary_unary, name)
        return stub(fields, **options)

    def start(self, name, /, **fields):
        stub, options = self._stub(self.channel.unary_unary, name)
        return stub.future(fields, **options)

    def status(self, name, /, **fields):
        return status_of(lambda: self.call(name, **fields))

    def stream(self, name, requests):
        stub, options = self._stub(self.channel.stream_stream, name)
        return stub(requests, **options)


def joined(join_token):
    """The connection of an agent that has just joined."""
    secret = secrets.token_hex(32)
    Api(join_token).call("Join", secret=secret)
    return Api(join_token, secret)


class PlayedAgent:
    """An agent with CPU slots, whose every word the test chooses."""

    def __init__(self, farm, name):
        self.name = name
        self.api = joined(farm.out("agent", "add", name))
        self.connect()

    def connect(self):
        self.requests = queue.Queue()
        self.responses = self.api.stream("Work", iter(self.requests.get, None))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.requests.put(None)
        self.responses.cancel()

    def greet(self, *held, slots=1, **fields):
        devices = [{"id": f"cpu{n}", "vendor": "cpu", "arch": os.uname().machine, "name": "CPU"} for n in range(slots)]
        held = [{"attempt_id": attempt, "device_ids": ["cpu0"]} for attempt in held]
        hello = {"protocol": PROTOCOL, "instance": self.name, "devices": devices, "held": held, **fields}
        self.requests.put({"hello": hello})
        return self.hear("welcome")

    def hear(self, kind):
        response = next(self.responses)
        assert response.WhichOneof("message") == kind, response
        return getattr(response, kind)

    def report(self, attempt, outcome, **fields):
        self.requests.put(
            {"report": {"attempt_id": attempt, "outcome": outcome, "cases": [{"outcome": outcome}], **fields}}
        )
        assert self.hear("acknowledgement").attempt_id == attempt
