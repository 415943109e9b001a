"""Entry script for `ray job submit`. Takes the arguments of `pairedrl remove`."""

import sys

from pairedrl.cli.app import main

if __name__ == "__main__":
    main(["remove", *sys.argv[1:]])
