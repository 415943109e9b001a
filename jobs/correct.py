"""Entry script for `ray job submit`. Takes the arguments of `pairedrl correct`."""

import sys

from pairedrl.cli.app import main

if __name__ == "__main__":
    main(["correct", *sys.argv[1:]])
