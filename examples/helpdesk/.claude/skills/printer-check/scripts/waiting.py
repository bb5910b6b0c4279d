"""Counts the jobs that wait for each printer."""

import subprocess
from collections import Counter

listing = subprocess.run(["lpstat", "-o"], capture_output=True, text=True, check=True).stdout
printers = Counter(line.split()[0].rpartition("-")[0] for line in listing.splitlines())
for printer, jobs in printers.most_common():
    print(printer, jobs)
