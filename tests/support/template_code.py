"""Made-up GPU code that repeats as the instances of a template do."""

import random

OPCODES = [0x202, 0x210, 0x223, 0x20C, 0x812, 0x824, 0xC24, 0x290, 0xAB9, 0x308, 0x947, 0x981]


def instruction(chance: random.Random) -> bytes:
    registers = chance.choices([*range(24), 255], k=4)
    return (bytes.fromhex(f"7{chance.choice(OPCODES):03x}")[::-1] + bytes(registers[:3]) +
            bytes([chance.randrange(4), 0, 0, registers[3], chance.randrange(3), 0, 0]) +
            chance.choice([b"\0\xe2\x0f\0", b"\0\xc8\x2f\0", b"\0\xca\x1f\4"]))


def instance(template: list[bytes], chance: random.Random) -> list[bytes]:
    """The template under other register names, with a few instructions added, lost or swapped."""
    names = bytes([*chance.sample(range(24), 24), *range(24, 256)])
    out = [old[:2] + old[2:5].translate(names) + old[5:8] + old[8:9].translate(names) + old[9:]
           for old in template]
    for _ in range(len(out) // 40):
        at = chance.randrange(len(out))
        added = [instruction(chance) for _ in range(chance.choice([0, 0, 1, 2, 3, 4, 5]))]
        out[at:at + chance.randrange(7)] = added + chance.sample(out, chance.randrange(2))
    return out


def instances(count: int, length: int = 200, seed: int = 0) -> bytes:
    chance = random.Random(seed)
    template = [instruction(chance) for _ in range(length)]
    return b"".join(b"".join(instance(template, chance)) for _ in range(count))
