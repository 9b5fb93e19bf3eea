"""`python -m wavetank` is the program."""

import os
import sys

from ._program import program

os.execv(program(), ["wavetank", *sys.argv[1:]])
