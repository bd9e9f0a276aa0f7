"""Checks the gateway's mDNS against Python's zeroconf. discover.rs runs it in a new namespace.

It makes a second namespace, the far one, and joins the two by two cables. On cable N the near
end is 10.N.0.1 and the far end 10.N.0.2. Gateways run on the far side.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from zeroconf import ServiceBrowser, ServiceInfo, ServiceStateChange, Zeroconf

CEDRO = sys.argv[1]
GATEWAY, SENSOR = "_cedro._tcp.local.", "_cedro-sensor._tcp.local."
# Well under the records' time to live, so only a goodbye explains that a service has gone.
PATIENCE = 60
TOKEN = "token = 'sesame'\n"

Process = subprocess.Popen[str]


def eventually(what: str, check: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not check():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


def run(*words: str) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def first_line(process: Process) -> str:
    assert process.stdout
    return process.stdout.readline()


class Network:
    def __init__(self, stack: ExitStack) -> None:
        interfaces = [name for _, name in socket.if_nameindex()]
        links = json.loads(run("ip", "-json", "link", "show", "up"))
        assert not any(links), f"this is no new namespace: it has {interfaces}"
        self.stack = stack
        holder = self.start("unshare", "--net", "sh", "-c", "echo; exec cat")
        first_line(holder)
        self.far = ("nsenter", f"--target={holder.pid}", "--net")
        for cable in (1, 2):
            near, far = f"near{cable}", f"far{cable}"
            run("ip", "link", "add", near, "type", "veth", "peer", far, "netns", str(holder.pid))
            for side, name, end in [((), near, 1), (self.far, far, 2)]:
                run(*side, "ip", "address", "add", f"10.{cable}.0.{end}/24", "dev", name)
                run(*side, "ip", "link", "set", name, "up")
                run(*side, "ip", "link", "set", "lo", "up")
        for place in [(), self.far]:
            eventually("the cables", lambda: run(*place, "ip", "link").count("state UP") == 2)

    def start(self, *words: str) -> Process:
        pipe = subprocess.PIPE
        process = subprocess.Popen(words, stdin=pipe, stdout=pipe, encoding="utf-8")
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def serve(self, name: str, listen: str, config: str) -> Process:
        Path("q.cedr").write_text("EVENT Echo WHEN A")
        Path(f"{name}.toml").write_text(config, encoding="utf-8")
        flags = ("--listen", listen, "--state", name, "--config", f"{name}.toml")
        process = self.start(*self.far, CEDRO, "serve", "q.cedr", *flags)
        assert first_line(process).startswith("listening")
        return process

    def zeroconf(self, cable: int) -> Zeroconf:
        zeroconf = Zeroconf(interfaces=[f"10.{cable}.0.1"])
        self.stack.callback(zeroconf.close)
        return zeroconf


class Browser:
    def __init__(self, network: Network, cable: int) -> None:
        self.zeroconf = network.zeroconf(cable)
        self.present: set[str] = set()
        self.removed: list[str] = []
        browser = ServiceBrowser(self.zeroconf, [GATEWAY, SENSOR], handlers=[self.changed])
        network.stack.callback(browser.cancel)

    def changed(self, name: str, state_change: ServiceStateChange, **_: object) -> None:
        if state_change is ServiceStateChange.Removed:
            self.removed.append(name)
            self.present.discard(name)
        elif state_change is ServiceStateChange.Added:
            self.present.add(name)

    def sees(self, *names: str) -> None:
        eventually(f"exactly {names}", lambda: self.present == set(names))

    def resolve(self, name: str) -> tuple[list[str], int | None, dict[str, str]]:
        info = self.zeroconf.get_service_info(name.split(".", 1)[1], name, PATIENCE * 1000)
        assert info
        text = {key.decode(): value.decode() for key, value in info.properties.items()}
        return info.parsed_addresses(), info.port, text


def discover(side: tuple[str, ...], count: int, *flags: str) -> str:
    """The output of `cedro discover`, once it has `count` lines."""
    outputs = []

    def is_complete() -> bool:
        outputs.append(run(*side, CEDRO, "discover", "--wait", "1500ms", *flags))
        return outputs[-1].count("\n") >= count

    eventually(f"{count} lines of cedro discover", is_complete)
    return outputs[-1]


def parse(lines: str) -> list[Any]:
    return [json.loads(line) for line in lines.split("\n")[:-1]]


def come_and_go(network: Network) -> None:
    Path("mosquitto.conf").write_text(
        "user root\nlistener 1883 127.0.0.1\nallow_anonymous true\nlog_dest none\n"
    )
    network.start(*network.far, "mosquitto", "-c", "mosquitto.conf")
    publish = (*network.far, "mosquitto_pub", "-h", "127.0.0.1", "-r", "-t", "lamp/status", "-m")
    eventually("Mosquitto", lambda: subprocess.run((*publish, "online")).returncode == 0)
    config = """
        mdns.name = 'Hall'
        sensors.listen = '0.0.0.0:7879'
        mqtt.home.url = 'mqtt://127.0.0.1'
        [sensor.lamp]
        unit = '°C'
        mqtt = { state = 'lamp', command = 'lamp/set', availability = 'lamp/status' }
    """
    process = network.serve("hall", "0.0.0.0:7878", TOKEN + config)
    gateway, lamp = f"Hall.{GATEWAY}", f"lamp on Hall.{SENSOR}"
    browser = Browser(network, 1)
    browser.sees(gateway, lamp)

    addresses, port, text = browser.resolve(gateway)
    assert (addresses, port) == (["10.1.0.2"], 7878), addresses
    common = {"txtvers": "1", "id": text["id"], "auth": "token", "lines": "7879"}
    version = run(CEDRO, "--version").split()[1]
    assert text == common | {"name": "Hall", "path": "/", "version": version}, text
    addresses, port, text = browser.resolve(lamp)
    about = {"gateway": "Hall", "driver": "mqtt", "access": "rw", "unit": "°C"}
    assert text == common | about | {"name": "lamp", "path": "/sensors/lamp"}, text

    def is_read() -> bool:
        run(*publish[:-3], "-t", "lamp", "-m", "21")
        client = HTTPConnection(addresses[0], port)
        client.request("GET", text["path"], headers={"Authorization": "Bearer sesame"})
        return bool(json.load(client.getresponse()).get("value") == 21)

    eventually("the lamp's reading at the announced address", is_read)

    found = parse(discover((), 2, "--interface", "near2"))
    assert [(it["kind"], it["instance"], it["url"]) for it in found] == [
        ("gateway", "Hall", "http://10.2.0.2:7878/"),
        ("sensor", "lamp on Hall", "http://10.2.0.2:7878/sensors/lamp"),
    ], found
    assert found[1]["txt"] == text and found[1]["addresses"] == ["10.2.0.2:7878"], found

    run(*publish, "offline")
    browser.sees(gateway)
    run(*publish, "online")
    browser.sees(gateway, lamp)
    assert browser.removed == [lamp]
    process.terminate()
    assert process.wait() == 0
    browser.sees()


def only_where_reachable(network: Network) -> None:
    network.serve("silent", "0.0.0.0:7000", TOKEN)
    assert ":14E9 " not in run(*network.far, "cat", "/proc/net/udp"), "port 5353 is open"
    browser = Browser(network, 1)
    network.serve("local", "7001", "mdns.name = 'local'")
    network.serve("second", "10.2.0.2:7002", TOKEN + "mdns.name = 'second'")
    chosen = "mdns = { name = 'chosen', interfaces = ['far2'] }"
    network.serve("chosen", "0.0.0.0:7003", TOKEN + chosen)
    network.serve("first", "10.1.0.2:7004", TOKEN + "mdns.name = 'first'")

    found = {it["instance"]: it["addresses"] for it in parse(discover(network.far, 4))}
    assert found == {
        "local": ["127.0.0.1:7001"],
        "second": ["10.2.0.2:7002"],
        "chosen": ["10.2.0.2:7003"],
        "first": ["10.1.0.2:7004"],
    }, found
    browser.sees(f"first.{GATEWAY}")
    assert browser.removed == []

    network.serve("lost", "0.0.0.0:7005", TOKEN + "mdns.interfaces = ['none']")

    def is_reported() -> bool:
        client = HTTPConnection("10.1.0.2", 7005)
        client.request("GET", "/healthz", headers={"Authorization": "Bearer sesame"})
        return b"no network interface" in client.getresponse().read()

    eventually("a report that there is no interface", is_reported)


def odd_text(network: Network) -> None:
    nowhere = subprocess.run((CEDRO, "discover", "--interface", "none"), capture_output=True)
    assert nowhere.returncode == 2 and b"no network interface" in nowhere.stderr, nowhere
    assert run(CEDRO, "discover", "--wait", "10ms") == ""

    name, unit = "a\x9b2J\u202eb", "\x1b[2J\n\x7f"
    text = {"unit": unit, "path": "@elsewhere/", "driver": b"\xff"}
    address = socket.inet_aton("10.1.0.1")
    info = ServiceInfo(
        SENSOR, f"{name}.{SENSOR}", 80, properties=text, server="odd.local.", addresses=[address]
    )
    network.zeroconf(1).register_service(info)
    table = discover(network.far, 2, "--format", "table")
    assert table.split("\n") == [
        r"kind    name                url                  details",
        "sensor  a\\u{9b}2J\\u{202e}b  http://10.1.0.1:80/  driver=\ufffd "
        r"unit=\u{1b}[2J\n\u{7f}",
        "",
    ], table
    line = discover(network.far, 1)
    assert line[:-1].isprintable(), line
    assert [(it["instance"], it["txt"]["unit"]) for it in parse(line)] == [(name, unit)]


if __name__ == "__main__":
    os.environ["PATH"] += ":/usr/sbin"
    scenarios = {it.__name__: it for it in (come_and_go, only_where_reachable, odd_text)}
    with ExitStack() as exits:
        scenarios[sys.argv[2]](Network(exits))
