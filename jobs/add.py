"""Entry script for `ray job submit`. Takes the arguments of `pairedrl add`."""

import sys

from pairedrl.cli.app import main

if __name__ == "__main__":
    main(["add", *sys.argv[1:]])
