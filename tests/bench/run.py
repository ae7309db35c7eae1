"""Runs each benchmark named, or all of them, with LTTng daemons of its own."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    names = sys.argv[1:] or known
    if unknown := set(names) - set(known):
        sys.exit(f"no benchmark named {', '.join(unknown)}; there are: {', '.join(known)}")
    env = {**os.environ, "PYTHONPATH": f"{HERE}:{HERE.parent}"}
    print("| What | pipetop | Peer | Target | |\n|---|---|---|---|---|", flush=True)
    failed = [name for name in names if subprocess.run(
        [HERE.parent / "isolate", sys.executable, "-c",
         f"import bench_{name}; bench_{name}.main()"], env=env).returncode]
    if failed:
        sys.exit(f"could not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
