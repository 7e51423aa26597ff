"""Measures budgetd and its peers side by side.

rows.py lists the comparisons; trials.py, scenarios.py and cluster.py the measurements behind them;
and servers.py each server's settings. stage.py runs the processes, and report.py and chart.py write
up. soak.py stands alone.
"""
