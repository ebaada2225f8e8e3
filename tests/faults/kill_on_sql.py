"""Run a command, and kill it with SIGKILL just after its nth SQL statement that matches a pattern.

python -m tests.faults.kill_on_sql PATTERN N COMMAND…
"""

import itertools
import os
import re
import signal
import sys

from django.db.backends.signals import connection_created

from geniusfilter.cli import main

if __name__ == "__main__":
    pattern, fatal_match_number, match_numbers = sys.argv.pop(1), int(sys.argv.pop(1)), itertools.count(1)
    os.setpgrp()

    def execute_and_check(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if re.search(pattern, sql) and next(match_numbers) == fatal_match_number:
            os.killpg(0, signal.SIGKILL)
        return result

    connection_created.connect(
        lambda connection, **_: connection.execute_wrappers.append(execute_and_check), weak=False
    )
    main()
