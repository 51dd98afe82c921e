"""An actuator written from docs/protocol.md alone: a gated chute on the X axis of a Grbl board.

It shows the protocol, and leaves out what setsort's own actuator does about faults and doubled pieces.

    python3 actuator.py --port /dev/ttyUSB0 --positions 25 75 125 175
"""

import argparse
import queue
import secrets
import termios
import time
import tty

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

VERSION = b"\x01"
HEARTBEAT, ABSENT_AFTER, ROUTE_TIMEOUT = 0.5, 3.0, 3.0
SAFE_BUCKET = 0
INFERRED, LANDED = 1, 1
TOPICS = ["vision-bridge/+", "controller/route", "controller/stored", "controller/feed", "controller/presence"]

Piece = tuple[int, int]


def encode(*numbers: int) -> bytes:
    """Tags, booleans and unsigned numbers are all varints."""
    encoded = bytearray(VERSION)
    for number in numbers:
        while number >= 0x80:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def decode(payload: bytes | bytearray) -> list[int]:
    numbers, number, shift = [], 0, 0
    for byte in payload[1:]:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(number)
            number = shift = 0
    return numbers


class Grbl:
    def __init__(self, path: str) -> None:
        self.port = open(path, "r+b", buffering=0)  # noqa: SIM115
        tty.setraw(self.port.fileno())
        settings = termios.tcgetattr(self.port)
        termios.tcsetattr(self.port, termios.TCSAFLUSH, [*settings[:4], termios.B115200, termios.B115200, settings[6]])
        self.port.write(b"\x18")
        while b"Grbl" not in self.port.readline():
            pass
        self.run("$H")
        self.run("G21")

    def run(self, *lines: str) -> None:
        self.port.write("".join(f"{line}\n" for line in lines).encode())
        for _ in lines:
            while (answer := self.port.readline().strip()) != b"ok":
                if answer.startswith((b"error", b"ALARM")):
                    raise RuntimeError(f"Grbl says {answer.decode()}")


class Actuator:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.grbl = args, Grbl(args.port)
        self.run, self.started = secrets.randbits(53), time.monotonic()
        self.prefix = f"setsort/{args.rig}/"
        self.inbox: queue.Queue[tuple[str, list[int]]] = queue.Queue()
        self.online: dict[str, tuple[int, float]] = {}
        self.feed: list[int] = []
        self.is_blind = False
        self.known: set[Piece] = set()
        self.waiting: dict[Piece, tuple[float, int | None]] = {}
        self.unconfirmed: dict[Piece, bytes] = {}

        self.client = mqtt.Client(CallbackAPIVersion.VERSION2)
        self.client.will_set(self.prefix + "actuator/presence", encode(1), qos=1, retain=True)
        self.client.on_connect = lambda client, *_: client.subscribe([(self.prefix + topic, 1) for topic in TOPICS])
        self.client.on_message = lambda _client, _data, message: self.receive(message)
        self.client.connect(args.host, args.broker_port)
        self.client.loop_start()

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        self.client.publish(f"{self.prefix}actuator/{topic}", payload, qos=1, retain=retain)

    def receive(self, message: mqtt.MQTTMessage) -> None:
        topic = message.topic.removeprefix(self.prefix)
        if topic == "vision-bridge/clock-ping" and message.payload[:1] == VERSION:
            micros = int(1e6 * (time.monotonic() - self.started))
            self.publish("clock-pong", encode(*decode(message.payload), self.run, micros))
        elif message.payload[:1] == VERSION and not (message.retain and topic.endswith("presence")):
            self.inbox.put((topic, decode(message.payload)))

    def act_on(self, topic: str, fields: list[int]) -> None:
        now = time.monotonic()
        match topic, fields:
            case "vision-bridge/presence" | "controller/presence", [0, run]:
                self.online[topic] = (run, now)
            case "vision-bridge/presence" | "controller/presence", _:
                self.online.pop(topic, None)
            case "vision-bridge/health", [has_fault, *_]:
                self.is_blind = bool(has_fault)
            case "controller/feed", _:
                self.feed = fields
            case "controller/stored", [run, serial, fact] if fact == LANDED:
                self.unconfirmed.pop((run, serial), None)
            case "vision-bridge/seen" | "controller/route", [run, serial, *_, last]:
                if (run, serial) not in self.known:
                    self.known.add((run, serial))
                    self.waiting[run, serial] = (now + ROUTE_TIMEOUT, None)
                if topic == "controller/route" and (run, serial) in self.waiting:
                    self.waiting[run, serial] = (now, last if last < len(self.args.positions) else SAFE_BUCKET)

    def may_feed(self) -> bool:
        runs = {topic: run for topic, (run, at) in self.online.items() if time.monotonic() < at + ABSENT_AFTER}
        is_wanted = len(runs) == 2 and self.feed == [runs["controller/presence"], 1]
        return is_wanted and not self.is_blind and not self.waiting

    def release(self, piece: Piece, bucket: int) -> None:
        self.grbl.run(f"G53G0X{self.args.home - self.args.positions[bucket]}", "G4P0")
        self.grbl.run("M3S1000", f"G4P{self.args.gate}", "M5", f"G4P{self.args.gate}")
        self.unconfirmed[piece] = encode(*piece, INFERRED, bucket)
        self.publish("landed", self.unconfirmed[piece])

    def serve(self) -> None:
        beat_at = 0.0
        while True:
            if time.monotonic() >= beat_at:
                beat_at = time.monotonic() + HEARTBEAT
                self.publish("presence", encode(0, self.run), retain=True)
                self.publish("layout", encode(len(self.args.positions), SAFE_BUCKET, 0, 500, 5000, 0), retain=True)
                for landed in self.unconfirmed.values():
                    self.publish("landed", landed)
            try:
                self.act_on(*self.inbox.get(timeout=0.005))
                continue
            except queue.Empty:
                pass
            if self.waiting:
                piece, (due, bucket) = min(self.waiting.items())
                if time.monotonic() >= due:
                    del self.waiting[piece]
                    self.release(piece, SAFE_BUCKET if bucket is None else bucket)
            elif self.may_feed():
                self.grbl.run("M8", f"G4P{self.args.pulse}", "M9")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", required=True, help="the board's serial port")
    parser.add_argument("--positions", required=True, nargs="+", type=float, help="each bucket's distance from home")
    parser.add_argument("--home", default=-1.0, type=float, help="machine X after homing")
    parser.add_argument("--gate", default=0.3, type=float, help="seconds for the gate to stay open")
    parser.add_argument("--pulse", default=0.1, type=float, help="seconds for the feeder to run at a time")
    parser.add_argument("--rig", default="main")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--broker-port", default=1883, type=int)
    Actuator(parser.parse_args()).serve()


if __name__ == "__main__":
    main()
