"""Git repositories that a test fills and commits."""

import subprocess
import textwrap


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    @classmethod
    def clone(cls, source, path):
        subprocess.run(["git", "clone", "-q", source, path], check=True)
        return cls(path)

    def git(self, *arguments):
        identity = ["-c", "user.name=Harrow", "-c", "user.email=harrow@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.path, text=True).strip()

    def commit(self, files=None, subject="Change"):
        """A file whose text is None is deleted. Returns the commit."""
        for name, text in (files or {}).items():
            path = self.path / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(textwrap.dedent(text).lstrip("\n"))
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")
