"""Seeded damage to a valid input, which must then give a result or an InputError."""

import random
from collections import Counter

from trackshake import InputError


def edits_of(content, pieces, count):
    """Text or bytes, with a few stretches replaced by `pieces`."""
    chance = random.Random(0)
    for _ in range(count):
        edited = content
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(edited) + 1)
            edited = edited[:start] + chance.choice(pieces) + edited[start + chance.choice([0, 1, 1, 4]) :]
        yield edited


def assert_read_or_refused(read, inputs):
    """Both must occur, or the damage was too slight or too heavy to show anything."""
    outcomes = Counter()
    for given in inputs:
        try:
            read(given)
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"from {given!r:.2000}")
            raise
    assert outcomes["read"] and outcomes["refused"]
