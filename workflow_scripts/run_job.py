"""What every rule runs: LIBRARY TICKET LOG THREADS MEMORY. The ticket names one function."""

import sys

if __name__ == "__main__":
    # A conda environment has the libraries but not posvc. Last on the path, it hides none of them.
    sys.path.append(sys.argv.pop(1))
    from posvc.runner.job import main

    sys.exit(main())
