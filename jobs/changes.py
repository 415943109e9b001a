"""Entry script for `ray job submit`. Takes the arguments of `pairedrl changes`."""

import sys

from pairedrl.cli.app import main

if __name__ == "__main__":
    main(["changes", *sys.argv[1:]])
