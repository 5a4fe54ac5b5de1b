"""A second decoder of a cubin's code and tables, which follows doc/internals/code-codecs.md."""

import struct
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Protocol

OPERAND_PLACES = [2, 3, 4, 8]
STEPS = [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6]
STREAM_COUNT = 298
LAYOUTS = ["", "d....de....d....", "ddd...", "d.dd.d", "d.dd"]
GOLDEN = 0x9E3779B97F4A7C15


class Source(Protocol):
    def take(self, size: int) -> bytes: ...

    def part(self) -> bytes: ...


class Stream:
    def __init__(self, data: bytes) -> None:
        self.left = memoryview(data)

    def __bool__(self) -> bool:
        return len(self.left) > 0

    def take(self, size: int) -> bytes:
        assert size <= len(self.left)
        taken, self.left = self.left[:size], self.left[size:]
        return bytes(taken)

    def byte(self) -> int:
        return self.take(1)[0]

    def varint(self) -> int:
        byte = self.byte()
        return byte if byte < 128 else byte - 128 + 128 * self.varint()


def decode_tables(source: Source, size: int, seen: set[str]) -> bytes:
    shape, groups = Stream(source.part()), [Stream(source.part())]
    groups += [Stream(join_planes(source.part(), layout)) for layout in LAYOUTS[1:]]
    seen.update(f"sort {sort}" for sort, group in enumerate(groups) if group)
    out = bytearray()
    while shape:
        out += groups[shape.byte()].take(shape.varint())
    assert len(out) == size and not any(groups)
    return bytes(out)


def join_planes(planes: bytes, layout: str) -> bytes:
    form = struct.Struct(f"<{len(layout)}I")
    count, words, out = len(planes) // form.size, [0] * len(layout), bytearray()
    for row in range(count):
        added = [sum(words[j:j + {".": 0, "d": 1, "e": 3}[letter]:2])
                 for j, letter in enumerate(layout)]
        words = [(a + b) % 2**32 for a, b in zip(added, form.unpack(planes[row::count]))]
        out += form.pack(*words)
    return bytes(out)


def decode_code(source: Source, size: int, history: bytes, seen: set[str]) -> bytes:
    """Adds the features that it meets to `seen`."""
    method = source.take(1)[0]
    seen.add(f"method {method}")
    if method == 0:
        return source.part()
    tail = source.take(size % 16)
    window = [history[at:at + 16] for at in range(0, len(history) - 15, 16)]
    start = len(window)
    window = window or [source.take(16)]
    decoder = {1: Fast, 2: Best}[method](source, window, seen)
    decoder.decode(start + size // 16)
    return b"".join(window[start:]) + tail


def opcode(instruction: bytes | bytearray) -> int:
    return instruction[0] + instruction[1] % 16 * 256


class Predictor:
    """What the fast and the best method share."""

    def __init__(self, source: Source, window: list[bytes], seen: set[str]) -> None:
        self.source, self.window, self.seen = source, window, seen
        self.distance = len(window)
        self.operands: dict[int, int] = {}
        self.names: dict[tuple[int, int], int] = {}

    def decode(self, end: int) -> None:
        raise NotImplementedError

    def back(self, distance: int) -> bytes:
        assert 1 <= distance <= len(self.window)
        return self.window[-distance]

    def banks(self, code: int) -> dict[int, int]:
        operands = self.operands.get(code, 0)
        return {place: operands >> 2 * k & 3 for k, place in enumerate(OPERAND_PLACES)}

    def renamed(self, instruction: bytes) -> bytes:
        out = bytearray(instruction)
        for place, bank in self.banks(opcode(instruction)).items():
            out[place] = self.names.get((bank, out[place]), out[place])
        return bytes(out)

    def set_name(self, bank: int, old: int, new: int) -> None:
        if bank and 255 not in (old, new):
            self.names[bank, old] = new

    def learn(self, earlier: bytes, later: bytes) -> None:
        if opcode(earlier) == opcode(later):
            for place, bank in reversed(self.banks(opcode(later)).items()):
                self.set_name(bank, earlier[place], later[place])


class Fast(Predictor):
    def __init__(self, source: Source, window: list[bytes], seen: set[str]) -> None:
        super().__init__(source, window, seen)
        self.former = self.distance
        self.families: dict[int, int] = {}
        self.last_miss: dict[int, bytes] = {}  # by opcode, in the order of their declarations
        table = Stream(source.part())
        sizes = [table.varint() for _ in range(STREAM_COUNT)]
        long = {i: source.part() for i, size in enumerate(sizes) if size >= 256}
        short = Stream(source.part())
        self.streams = [Stream(long.get(i) or short.take(size)) for i, size in enumerate(sizes)]

    def decode(self, end: int) -> None:
        while len(self.window) < end:
            hits, move = divmod(self.streams[0].byte(), 16)
            if hits == 15:
                self.seen.add("long run")
                hits += self.streams[1].varint()
            for _ in range(hits):
                self.window.append(self.renamed(self.back(self.distance)))
            if len(self.window) < end:
                self.seen.add(f"move {move}")
                self.miss(self.predict(move))
        assert len(self.window) == end and not any(self.streams)

    def given_distance(self, first: int) -> int:
        distance = sum(self.streams[first + 2 * byte].byte() << 8 * byte for byte in range(3))
        if distance >> 16:
            self.seen.add("distance of three bytes")
        return distance

    def predict(self, move: int) -> bytes:
        if move == 3:
            return self.back(self.given_distance(5))
        if move == 4:
            return list(self.last_miss.values())[self.streams[3].byte()]
        if move == 1:
            self.former, self.distance = self.distance, self.former
        elif move == 2:
            self.former, self.distance, self.names = self.distance, self.given_distance(4), {}
        elif move:
            self.former, self.distance = self.distance, self.distance + STEPS[move - 5]
        return self.renamed(self.back(self.distance))

    def miss(self, predicted: bytes) -> None:
        family = self.families.get(opcode(predicted), 0)
        self.seen.add(f"family {family}")
        mask = self.streams[10 + family].byte() | self.streams[26 + family].byte() << 8
        actual = bytes(self.streams[42 + 16 * place + family].byte() if mask >> place & 1 else byte
                       for place, byte in enumerate(predicted))
        code = opcode(actual)
        if code not in self.operands:
            self.operands[code], self.families[code] = self.streams[2].take(2)
            if len(self.operands) > 255:
                self.seen.add("opcode without a number")
        self.learn(self.back(self.distance), actual)
        self.last_miss[code] = actual
        self.window.append(actual)


def top(value: int, bits: int) -> int:
    return value * GOLDEN % 2**64 >> 64 - bits


def value_of(instruction: bytes) -> int:
    low, high = struct.unpack_from("<QI", instruction)
    return top(low * GOLDEN + high, 32)


def magnitude(number: int) -> int:
    return min(number.bit_length(), 15)


def make_squash() -> dict[int, int]:
    squash, against = {}, 2**32
    for x in range(2560):
        squash[x] = 2**48 // (2**32 + against)
        squash[-x] = 65536 - squash[x]
        against -= against // 256
    return squash


def make_stretch() -> dict[int, int]:
    stretch, x = {}, -2559
    for p in range(-4096, 4096):
        while x < 2559 and SQUASH[x] < 8 * (p + 4096) + 4:
            x += 1
        stretch[p] = x
    return stretch


SQUASH = make_squash()
STRETCH = make_stretch()
RATES = [200, 100, 72, 56, 44, 36, 28, 24]


class Mixer:
    """The arithmetic decoder, with the counters and the weights."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.low, self.high, self.value = 0, 2**32 - 1, int.from_bytes(source.take(4), "big")
        self.counters: dict[Hashable, tuple[int, int]] = defaultdict(lambda: (0, 0))
        self.weights: dict[Hashable, int] = defaultdict(int)

    def bit(self, probability: int) -> int:
        middle = self.low + ((self.high - self.low) * probability >> 16)
        bit = int(self.value <= middle)
        self.low, self.high = (self.low, middle) if bit else (middle + 1, self.high)
        while self.low >> 24 == self.high >> 24:
            self.low, self.high = self.low % 2**24 << 8, self.high % 2**24 << 8 | 255
            self.value = self.value % 2**24 << 8 | self.source.take(1)[0]
        return bit

    def mixed(self, weight_set: Hashable, names: Sequence[Hashable]) -> int:
        states = [self.counters[name] for name in names]
        inputs = [((weight_set, i, uses), STRETCH[p]) for i, (p, uses) in enumerate(states)]
        total = sum((self.weights[weight] + 20000) * x for weight, x in inputs)
        probability = SQUASH[max(-2559, min(2559, total >> 16))]
        bit = self.bit(probability)
        error = 65536 * bit - probability
        if abs(error) >= 1024:
            for name, (weight, x) in zip(names, inputs):
                moved = self.weights[weight] + (x * error + 8192 >> 14)
                self.weights[weight] = (moved + 2**31) % 2**32 - 2**31
                p, uses = self.counters[name]
                p += ((4095 if bit else -4096) - p) * RATES[uses] + 128 >> 8
                self.counters[name] = p, min(uses + 1, 7)
        return bit


class Matcher(Predictor):
    """How the best method finds the instructions that it predicts from."""

    def __init__(self, source: Source, window: list[bytes], seen: set[str]) -> None:
        super().__init__(source, window, seen)
        self.mismatch, self.keys, self.candidates = 0, [0] * 4, [0] * 4
        self.followers: dict[tuple[int, int], int] = defaultdict(int)
        self.last_with: dict[int, int] = defaultdict(int)
        for index in range(len(window)):
            self.add(index)

    def add(self, index: int) -> None:
        added = self.window[index]
        shape = top(opcode(added) | added[9] << 16, 32)
        for k, shift in enumerate([8, 16, 11, 32]):
            self.keys[k] = ((self.keys[k] << shift) + (shape if k < 2 else value_of(added))) % 2**64
            slot = k, top(self.keys[k], 16)
            self.candidates[k], self.followers[slot] = self.followers[slot], index + 1
        self.last_with[opcode(added)] = index

    def unlikeness(self, place: int) -> int:
        return sum(weight * sum(a != b for a, b in zip(self.window[-k], self.window[place - k]))
                   for k, weight in enumerate([8, 3, 3, 3, 1, 1, 1, 1], 1))

    def review(self) -> None:
        index = len(self.window)
        best = present = index - self.distance
        self.mismatch, margin = self.unlikeness(present) if present >= 8 else 65535, 8
        for place in [*self.candidates, present + 1, present - 1, present + 2, present - 2]:
            if 8 <= place < index and (cost := self.unlikeness(place)) + margin < self.mismatch:
                best, self.mismatch, margin = place, cost, 0
        self.distance = index - best
        if abs(best - present) > 8:
            self.seen.add("relearning")
            self.names = {}
            for k in range(min(16, best), 0, -1):
                self.learn(self.window[best - k], self.window[index - k])

    def first_with(self, code: int, places: Iterable[int]) -> int | None:
        return next((place for place in places
                     if 0 <= place < len(self.window) and opcode(self.window[place]) == code), None)

    def find(self, code: int) -> tuple[int, int]:
        """The likeness and the index of the source."""
        aligned = len(self.window) - self.distance
        nearby = [aligned + sign * step for step in range(1, 9) for sign in (1, -1)]
        for likeness, places in enumerate([[aligned], nearby, self.candidates]):
            if (place := self.first_with(code, places)) is not None:
                return likeness, place
        return 3, self.last_with[code]


class Best(Matcher):
    def __init__(self, source: Source, window: list[bytes], seen: set[str]) -> None:
        super().__init__(source, window, seen)
        self.mixer = Mixer(source)
        self.bits, self.run, self.outcomes, self.deltas = 0, 0, 0, [0] * 16
        # Of the miss at hand.
        self.code, self.likeness, self.mask, self.prefix = 0, 0, 0, 0
        self.like, self.other, self.last = b"", b"", b""

    def decode(self, end: int) -> None:
        self.bits = max(16, min(22, (end - len(self.window)).bit_length() + 5))
        self.seen.add(f"counter bits {self.bits}")
        for index in range(len(self.window), end):
            predicted = self.renamed(self.back(self.distance))
            hit = self.hit(predicted)
            self.window.append(predicted if hit else self.miss())
            self.run, self.outcomes = self.run + 1 if hit else 0, (self.outcomes * 2 + hit) % 16
            self.add(index)
            if not hit:
                self.review()
        assert self.mixer.value == self.mixer.low

    def counters(self, tag: int, contexts: list[int]) -> list[int]:
        return [top(context * 32 + tag + i, self.bits) for i, context in enumerate(contexts)]

    def hit(self, predicted: bytes) -> int:
        agreement, run, value = 0, magnitude(self.run), value_of(predicted)
        for other in (self.window[place] for place in self.candidates):
            agreement = agreement * 4 + (other == predicted) + (opcode(other) == opcode(predicted))
        return self.mixer.mixed("hit", self.counters(0, [
            opcode(predicted) << 4 | run, agreement << 4 | self.outcomes,
            run << 4 | magnitude(self.mismatch), value, value << 16 ^ value_of(self.window[-1])]))

    def miss(self) -> bytes:
        out = bytearray(16)
        self.code, self.likeness, self.mask, self.prefix = 0, 0, 0, 0
        self.like = self.back(self.distance)
        self.other, self.last = self.window[self.candidates[1]], self.window[self.candidates[3]]
        self.code = out[0] = self.byte(0, 0)
        out[1] = self.byte(1, 0)
        self.code = code = opcode(out)
        if code not in self.operands:
            self.operands[code] = sum(self.mixer.bit(32768) << k for k in range(8))
        self.likeness, like = self.find(code)
        self.seen.add(f"likeness {self.likeness}")
        others = [self.candidates[k] for k in (2, 3, 0, 1) if self.candidates[k] != like]
        other = self.first_with(code, others)
        self.like, self.last = self.window[like], self.window[self.last_with[code]]
        self.other = self.last if other is None else self.window[other]
        banks = self.banks(code) if self.likeness < 2 else {}
        for place in [9, 11, 10, 7, 6, 5, 4, 3, 8, 2, 12, 15, 14, 13]:
            out[place] = self.byte(place, banks.get(place, 0))
        return bytes(out)

    def byte(self, place: int, bank: int) -> int:
        old = self.like[place]
        byte = self.names.get((bank, old), old)
        if self.differs(place, byte):
            byte = self.literal(place, byte)
            self.mask |= 1 << place
            self.set_name(bank, old, byte)
        self.prefix = top(self.prefix + byte + 1, 32)
        return byte

    def differs(self, place: int, guess: int) -> int:
        field, previous = self.code << 4 | place, self.window[-1]
        opinions = [self.like, self.last, self.other]
        agreement = sum((opinion[place] == guess) << k for k, opinion in enumerate(opinions))
        before = (int.from_bytes(previous[13:], "little") if place >= 12
                  else opcode(previous) << 8 | previous[2])
        situation = place << 3 | self.likeness << 1 | (self.mask == 0)
        return self.mixer.mixed(("differs", place, self.likeness), self.counters(8, [
            field << 18 | self.likeness << 16 | self.mask, field << 11 | guess << 3 | agreement,
            self.prefix << 12 | place << 8 | guess, situation << 7 | agreement << 4 | self.outcomes,
            field << 32 | guess << 24 | before]))

    def literal(self, place: int, guess: int) -> int:
        field, previous = self.code << 4 | place, self.window[-1]
        contexts = [field, self.prefix << 4 | place, field << 8 | guess,
                    field << 20 | opcode(previous) << 8 | self.last[place]]
        hints = [self.other[place], (guess + self.deltas[place]) % 256,
                 previous[2 if place in OPERAND_PLACES else place]]
        partial = 1

        def next_bit(byte: int) -> int | None:
            start = byte + 256 >> 8 - partial.bit_length()
            return start % 2 if start // 2 == partial else None

        for _ in range(2):
            rows, node = self.counters(16, [context << 5 | partial for context in contexts]), 1
            while node < 16:
                names: list[Hashable] = [row // 16 * 16 + node for row in rows]
                names += [(place, i, partial.bit_length(), next_bit(hint), next_bit(guess) is None,
                           hint == guess) for i, hint in enumerate(hints)]
                bit = self.mixer.mixed(("literal", place, self.likeness), names)
                partial, node = partial * 2 + bit, node * 2 + bit
        self.deltas[place] = (partial - guess) % 256
        return partial % 256
