"""Turns SVG into PNG in a process of its own. That process is this file, so it imports nothing of ours.

resvg holds the interpreter's lock for as long as it works, which would stop a whole server for seconds.
"""

import subprocess
import sys
import threading

# The largest picture takes several hundred megabytes while it is made.
_one_at_a_time = threading.Lock()


def rasterise(svg: str, zoom: float) -> bytes:
    with _one_at_a_time:
        program = [sys.executable, "-P", __file__, str(zoom)]
        return subprocess.run(program, input=svg.encode(), stdout=subprocess.PIPE, check=True).stdout


if __name__ == "__main__":
    import resvg_py

    source = sys.stdin.buffer.read().decode()
    sys.stdout.buffer.write(resvg_py.svg_to_bytes(svg_string=source, zoom=float(sys.argv[1])))
