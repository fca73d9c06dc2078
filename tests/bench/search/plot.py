"""Coverage over simulated time, one panel for each subject, drawn by gnuplot."""

import subprocess
from pathlib import Path

from measure import Bench, edges_at, middle

TIMES = [0.1 * 10 ** (step / 10) for step in range(46)] + [3600]


def draw(bench: Bench, subjects: list[str], path: Path) -> None:
    script = [
        f"set terminal svg size 1000,{250 * (len(subjects) // 4 + 1)} font 'sans,11' background 'white'",
        f"set output '{path}'",
        f"set multiplot layout {len(subjects) // 4 + 1},4",
        "set logscale x",
        "set xrange [0.1:3600]",
        "set yrange [0:*]",
        "set xtics (1, 10, 60, 600, 3600)",
        "unset mxtics",
        "set xlabel 'simulated seconds'",
        "set ylabel 'edges'",
        "set grid",
        "set key bottom right",
    ]
    styles = [
        "lw 2 lc '#0072b2' title 'guided'",
        "lw 2 lc '#d55e00' title 'baseline'",
        "dt 2 lc '#333333' title 'libFuzzer'",
    ]
    for subject in subjects:
        script += [
            f"set title '{subject}'",
            f"plot '-' with lines {styles[0]}, '-' with lines {styles[1]}, '-' with lines {styles[2]}",
        ]
        for results, end in (bench.guided(subject, "time=10m"), 600), (bench.baseline(subject), 3600):
            script += [f"{time:.2f} {edges_at(results, time)}" for time in TIMES if time < end]
            script += [f"{end} {edges_at(results, end)}", "e"]
        script += [f"{time} {middle(bench.libfuzzer(subject), 'edges')}" for time in (0.1, 3600)]
        script += ["e", "unset key"]
    subprocess.run(["gnuplot"], input="\n".join(script) + "\n", text=True, check=True)
