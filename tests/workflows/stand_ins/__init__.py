"""What the shipped suites need from upstream and from a host, in forms that run offline and at once."""

from pathlib import Path

# Scripts that take the place of upstream's. The other modules put them where a suite will find them.
PROGRAMS = Path(__file__).with_name("programs")
